// The numbered labels, and the search that reaches all the others.

const NUMBERED = 9;
const FOUND = 8;
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class Picker {
  #found = [];
  #active = 0;

  constructor({ labels, single }) {
    this.single = single;
    this.labels = new Map(
      labels.map((label) => {
        const path = [...[...label.ancestors].reverse(), label.name].join(" › ");
        return [label.name, { ...label, path, folded: fold(label.name), foldedPath: fold(path) }];
      }),
    );
    [this.choices, this.input, this.list] = ["choices", "find", "found"].map((id) => document.getElementById(id));
    this.input.addEventListener("input", () => this.#search());
    this.input.addEventListener("focus", () => this.#search());
    this.input.addEventListener("blur", () => this.#showFound([]));
    this.input.addEventListener("keydown", (event) => this.#steer(event));
  }

  /** A few labels keep the same numbers all day. With more, each item brings its own shortlist. */
  show(shortlist, chosen, asked) {
    this.asked = asked;
    const all = [...this.labels.keys()];
    const offered = all.length <= NUMBERED || !shortlist.length ? all.slice(0, NUMBERED) : shortlist;
    this.chosen = new Set(chosen.filter((name) => this.labels.has(name)));
    this.offered = [...new Set([...offered, ...this.chosen])].filter((name) => this.labels.has(name));
    this.#draw();
  }

  toggle(name) {
    if (name === undefined) return;
    if (this.single) this.chosen = new Set([name]);
    else if (!this.chosen.delete(name)) this.chosen.add(name);
    if (!this.offered.includes(name)) this.offered.push(name);
    this.#draw();
  }

  #draw() {
    this.choices.replaceChildren(
      ...this.offered.map((name, place) => {
        const { path, description } = this.labels.get(name);
        const button = element(
          "button",
          { className: "choice", ariaPressed: String(this.chosen.has(name)), onclick: () => this.toggle(name) },
          element("kbd", {}, place < NUMBERED ? String(place + 1) : "·"),
          element("span", { dir: "auto" }, path),
        );
        button.dataset.label = name;
        button.title = description;
        // Descriptions share the label's line, so that nine fit the screen; a label in question gets its own.
        const className = this.asked.includes(name) ? "whole" : "";
        if (description) button.append(element("small", { dir: "auto", className }, description));
        return button;
      }),
    );
  }

  #search() {
    const typed = fold(this.input.value.trim());
    const rank = ({ folded }) => (folded === typed ? 0 : folded.startsWith(typed) ? 1 : folded.includes(typed) ? 2 : 3);
    const matches = [...this.labels.values()].filter(({ foldedPath }) => foldedPath.includes(typed));
    this.#showFound(matches.sort((a, b) => rank(a) - rank(b) || (a.path < b.path ? -1 : 1)).slice(0, FOUND));
  }

  #showFound(found, active = 0) {
    [this.#found, this.#active] = [found, active];
    const option = ({ name, path, description }, place) =>
      element(
        "li",
        {
          id: `found-${place}`,
          role: "option",
          dir: "auto",
          title: description,
          ariaSelected: String(place === active),
          onmousedown: () => this.#take(name),
        },
        path,
      );
    this.list.replaceChildren(...found.map(option));
    this.list.hidden = !found.length;
    this.input.ariaExpanded = String(found.length > 0);
    if (found.length) this.input.setAttribute("aria-activedescendant", `found-${active}`);
    else this.input.removeAttribute("aria-activedescendant");
  }

  #steer(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && this.#found.length) {
      this.#showFound(this.#found, (this.#active + step + this.#found.length) % this.#found.length);
    } else if (event.key === "Enter" && this.#found.length) this.#take(this.#found[this.#active].name);
    else if (event.key === "Escape") this.#take(undefined);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #take(name) {
    this.toggle(name);
    this.input.value = "";
    this.input.blur();
  }
}
