// The review desk. It holds the item on screen and the next one, so that confirming never waits.

import { isPassing, Outbox } from "./outbox.js";
import { element, Picker } from "./picker.js";
import { request, signInUrl } from "./request.js";

const HELD = 2;
const RENEW_EVERY = 60_000;
const LOOK_EVERY = 5000;

const byId = (id) => document.getElementById(id);
const call = (action, body, options) =>
  request("POST", `${location.pathname}/${action}${location.search}`, body, options);

const setup = JSON.parse(byId("setup").textContent);
const picker = new Picker(setup);
const held = [];
const answered = [];
let shown = null;
let standing = null;
let turn = Promise.resolve();

const outbox = new Outbox(setup.outbox, {
  send: (entry) => call(entry.action, entry),
  onStalled: (error, waiting) => {
    if (!error) return notify("stalled");
    const kept = `${waiting === 1 ? "One answer is" : `${waiting} answers are`} kept in this browser, to be sent later.`;
    notify("stalled", error.status === 401 ? "You are signed out. " : `${error.message} `, kept, ...signIn(error));
  },
  onRefused: (error, { id, labels }) => {
    if (answered.at(-1)?.id === id) answered.pop();
    const href = `${location.pathname.replace(/review$/, "documents")}/${encodeURIComponent(id)}`;
    const link = element("a", { href, target: "_blank" }, id);
    const said = labels ? ` (${labels.join(", ") || "no label"})` : "";
    const dismiss = element("button", { className: "small", onclick: () => notify(`refused ${id}`) }, "Dismiss");
    notify(`refused ${id}`, `Your answer${said} to `, link, ` was not saved. ${error.message} `, dismiss);
  },
});

const signIn = ({ status }) =>
  status === 401 ? [" ", element("a", { href: signInUrl(), target: "_blank" }, "Sign in again")] : [];

/** Shows the notice of this name, or without content removes it. */
function notify(name, ...content) {
  const old = [...byId("notices").children].find((notice) => notice.dataset.name === name);
  if (!content.length) return old?.remove();
  const notice = element("p", { className: "notice warn" }, ...content);
  notice.dataset.name = name;
  if (old?.textContent !== notice.textContent) old ? old.replaceWith(notice) : byId("notices").append(notice);
}

/** One at a time, so that a claim always knows what the last one brought. */
function inTurn(work) {
  turn = turn.then(work).then(
    () => notify("failed"),
    (error) => {
      if (!(isPassing(error) && outbox.entries.length)) notify("failed", error.message, ...signIn(error));
    },
  );
}

const heldIds = () => [...held, ...outbox.entries].map(({ id }) => id);

async function fill() {
  await outbox.flush();
  while (held.length < HELD) {
    standing = await call("claim", { ids: heldIds() });
    if (standing.item) held.push(standing.item);
    draw();
    if (!standing.item) break;
  }
}

function draw() {
  const [item] = held;
  byId("desk").hidden = !item;
  const emptied = !item && standing && !standing.item && !outbox.entries.length;
  const why = standing?.held_by_others ? "taken" : standing?.waiting && !location.search ? "withheld" : "finished";
  for (const id of ["taken", "withheld", "finished"]) byId(id).hidden = !(emptied && id === why);
  if (standing) byId("counts").textContent = `${standing.waiting.toLocaleString()} waiting · ${answered.length} done`;
  if (!item || item === shown) return;
  shown = item;
  // The server has escaped every word of the document in these.
  byId("reading").innerHTML = item.reading;
  byId("question").innerHTML = item.question;
  picker.show(item.shortlist, item.suggestion, item.asked);
  scrollTo(0, 0);
}

function finish(action, details) {
  const { id, revision } = held[0];
  outbox.add({ action, id, revision, ...details });
  if (action === "answer") answered.push({ id, ...details });
  held.shift();
  notify("hint");
  draw();
  inTurn(fill);
}

const actions = {
  confirm() {
    if (picker.chosen.size) finish("answer", { labels: [...picker.chosen] });
    else notify("hint", "Choose a label first, or press 0 if none applies.");
  },
  none: () => finish("answer", { labels: [] }),
  skip: () => finish("skip"),
  flag: () => byId("flag").showModal(),
  find: () => picker.input.focus(),
  help: () => byId("help").showModal(),
  undo() {
    const last = answered.pop();
    if (!last) return notify("hint", "There is nothing to undo.");
    inTurn(async () => {
      await outbox.flush();
      try {
        if (outbox.entries.length) throw new Error("Undo will work once your answers have been sent.");
        standing = await call("undo", { id: last.id });
      } catch (error) {
        if (error.status !== 409) answered.push(last);
        return notify("hint", error.message);
      }
      held.unshift({ ...standing.item, suggestion: last.labels });
      draw();
    });
  },
};
const KEYS = { Enter: "confirm", 0: "none", s: "skip", f: "flag", "/": "find", "?": "help", u: "undo" };

function act(name) {
  if (held.length || name === "undo" || name === "help") actions[name]();
}

addEventListener("keydown", (event) => {
  // For a moment after a dialog closes, the focus is still inside it.
  const target = event.target.closest("dialog:not([open])") ? document.body : event.target;
  const typing = target.closest("input, dialog");
  const pressing = event.key === "Enter" && target.closest("a, button, summary");
  if (typing || pressing || event.ctrlKey || event.metaKey || event.altKey) return;
  const name = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (!name && !/^[1-9]$/.test(event.key)) return;
  event.preventDefault();
  // A key that is held down must not confirm documents that nobody has read.
  if (event.repeat) return;
  if (name) act(name);
  else if (held.length) picker.toggle(picker.offered[event.key - 1]);
});

addEventListener("click", ({ target, detail }) => {
  const button = target.closest("[data-does]");
  // After a click with the mouse, Enter should go on confirming rather than press this button again.
  if (detail) button?.blur();
  if (button) act(button.dataset.does);
});

byId("flag").addEventListener("submit", ({ target: form }) => {
  finish("flag", { note: form.note.value });
  form.reset();
});

async function renew() {
  const asked = held.map(({ id }) => id);
  const { ids } = await call("renew", { ids: heldIds().slice(0, 200) });
  const lost = held.filter(({ id }) => asked.includes(id) && !ids.includes(id));
  if (lost.includes(held[0])) notify("hint", "That document changed, or went to someone else. Here is the next.");
  for (const item of lost) held.splice(held.indexOf(item), 1);
  draw();
  await fill();
}

setInterval(() => inTurn(renew), RENEW_EVERY);
setInterval(() => held.length || inTurn(fill), LOOK_EVERY);
addEventListener("pagehide", () => {
  call("release", { ids: held.map(({ id }) => id) }, { keepalive: true }).catch(() => {});
});
inTurn(fill);
