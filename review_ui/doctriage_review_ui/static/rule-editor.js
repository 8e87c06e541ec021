// A plain textarea with line numbers, and its list of problems.

const TONES = { error: "bad", warning: "warn" };
const SHOWN_AROUND = 60;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class Editor {
  #problems = [];

  constructor(area, gutter, list) {
    Object.assign(this, { area, gutter, list });
    area.addEventListener("input", () => this.#number());
    area.addEventListener("scroll", () => (gutter.scrollTop = area.scrollTop));
    area.addEventListener("keydown", (event) => this.#keepIndent(event));
    this.#number();
  }

  get source() {
    return this.area.value;
  }

  show(problems) {
    this.#problems = problems;
    this.list.replaceChildren(...problems.map(describe));
    this.#number();
  }

  /** The server counts columns in code points, and a textarea in UTF-16 units. */
  goTo(line, column = 1) {
    const lines = this.source.split("\n");
    line = Math.min(line, lines.length);
    const before = [...lines[line - 1]].slice(0, column - 1).join("");
    const at = [...lines.slice(0, line - 1), before].join("\n").length;
    const word = lines[line - 1].slice(before.length).match(/^\S*/)[0];
    this.area.setSelectionRange(at, at + word.length);
    this.area.focus();
    const { lineHeight, fontSize } = getComputedStyle(this.area);
    this.area.scrollTop = (line - 1) * parseFloat(lineHeight) - this.area.clientHeight / 3;
    this.area.scrollLeft = column * 0.6 * parseFloat(fontSize) - this.area.clientWidth * 0.7;
    this.area.scrollIntoView({ block: "nearest" });
  }

  /** Adds an item to the end of the list under `rules:`, indented like the others. */
  addRule(item) {
    const lines = this.source.trimEnd().split("\n");
    let start = lines.findIndex((line) => /^rules\s*:/.test(line));
    if (start < 0) start = lines.push("rules:") - 1;
    lines[start] = lines[start].replace(/:\s*\[\s*\]/, ":");
    const next = lines.findIndex((line, index) => index > start && /^[^\s#-]/.test(line));
    const end = next < 0 ? lines.length : next;
    const indent = lines.slice(start, end).join("\n").match(/^( *)-/m)?.[1] ?? "  ";
    lines.splice(end, 0, ...item.trimEnd().split("\n").map((line) => indent + line));
    this.replace(`${lines.join("\n")}\n`);
    this.goTo(end + 1);
  }

  replace(source) {
    this.area.focus();
    this.area.select();
    // Deprecated, but still the only way to edit a textarea that Ctrl+Z can take back.
    document.execCommand(source ? "insertText" : "delete", false, source);
  }

  #keepIndent(event) {
    if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
    const before = this.source.slice(0, this.area.selectionStart);
    const line = before.slice(before.lastIndexOf("\n") + 1);
    const opensBlock = /^[^#]*:\s*[>|]?$/.test(line);
    const lead = line.match(/^ *(- +(?=\w+:( |$)))?/)[0];
    event.preventDefault();
    document.execCommand("insertText", false, `\n${" ".repeat(lead.length + (opensBlock ? 2 : 0))}`);
  }

  #number() {
    const tones = new Map();
    for (const { line, severity } of this.#problems) {
      if (tones.get(line) !== TONES.error) tones.set(line, TONES[severity]);
    }
    const parts = [""];
    for (let line = 1, count = this.source.split("\n").length; line <= count; line++) {
      if (tones.has(line)) parts.push(element("b", { className: tones.get(line) }, line), "\n");
      else parts[parts.length - 1] += `${line}\n`;
    }
    this.gutter.replaceChildren(...parts);
    this.gutter.scrollTop = this.area.scrollTop;
  }
}

function describe({ severity, message, line, column, source_line, fix }) {
  const jump = element("button", { type: "button", className: "link" }, `Line ${line}: ${severity}`);
  Object.assign(jump.dataset, { line, column });
  const characters = [...source_line];
  const before = characters.slice(Math.max(0, column - 1 - SHOWN_AROUND), column - 1).join("");
  const [, word, after] = characters.slice(column - 1, column - 1 + SHOWN_AROUND).join("").match(/^(\S*)(.*)/s);
  const place = element("mark", { className: TONES[severity] }, word || " ");
  const item = element("li", { className: TONES[severity] }, jump, message);
  if (source_line.trim()) item.append(element("pre", {}, before, place, after));
  if (fix) item.append(element("p", {}, fix));
  return item;
}
