// The review desk. It holds the item on screen and the next one, so that confirming never waits.

import { Line, Refusal } from "./desk-line.js";
import { Questions } from "./desk-questions.js";
import { Outbox } from "./outbox.js";
import { element } from "./picker.js";
import { signInUrl } from "./request.js";

const HELD = 2;
const RENEW_EVERY = 60_000;
const RETRY_EVERY = 3000;
// Nobody reads a document this fast, so a key that comes sooner was meant for the one before.
const GLANCE = 250;
// Picking an answer takes no Enter, but many will press it from habit.
const GLANCE_AFTER_PICK = 700;

const byId = (id) => document.getElementById(id);

const setup = JSON.parse(byId("setup").textContent);
const questions = new Questions(setup.schemes, {
  onChoose: () => pause(0),
  onComplete: (answers, picked) => answer(answers, picked ? GLANCE_AFTER_PICK : GLANCE),
});
const { picker } = questions;
const line = new Line(setup.reviewer, draw);
const outbox = new Outbox(setup.outbox, setup.formerOutbox, deliver);
// What this page has done, for U to take back.
let done = [];
let held = [];
let shown = null;
let standing = null;
let undoing = 0;
let unread = null;
let turn = Promise.resolve();
let turns = 0;

const isSame = (a, b) => a.id === b.id && a.at === b.at;
const heldIds = () => [...held, ...outbox.entries].map(({ id }) => id);

/** Shows the notice of this name, or without content removes it. */
function notify(name, ...content) {
  const old = [...byId("notices").children].find((notice) => notice.dataset.name === name);
  if (!content.length) return old?.remove();
  const notice = element("p", { className: "notice warn" }, ...content);
  notice.dataset.name = name;
  if (old?.textContent !== notice.textContent) old ? old.replaceWith(notice) : byId("notices").append(notice);
}

/** A notice about something that was sent, which stays until it is dismissed. */
function report({ action, id, labels, note }, words) {
  const href = `${location.pathname.replace(/review$/, "documents")}/${encodeURIComponent(id)}`;
  const what = labels ? `answer (${labels.join(", ") || "no label"}) to` : `${action} (${note}) on`;
  const dismiss = element("button", { className: "small", onclick: () => notify(`about ${id}`) }, "Dismiss");
  notify(`about ${id}`, `Your ${what} `, element("a", { href, target: "_blank" }, id), ` ${words} `, dismiss);
}

async function deliver(entry) {
  try {
    const { disputed } = await line.call(entry.action, entry);
    // A blind check's outcome is not for its reviewer to hear.
    const isDisputed = entry.answers?.some(({ field, ruled }) => ruled && disputed.includes(field));
    if (isDisputed) report(entry, "differs from an editor's, so an editor will choose.");
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    for (const own of done) own.refused ||= isSame(own, entry);
    done = done.filter(({ refused }) => !refused);
    if (entry.action !== "skip") report(entry, `was not saved. ${error.message}`);
  }
}

/** One at a time, so that a claim always knows what the last one brought. */
function inTurn(work) {
  turns += 1;
  turn = turn
    .then(work)
    .catch((error) => error === line.failure || notify("hint", error.message))
    .finally(() => {
      turns -= 1;
      draw();
    });
}

async function fetchItem(action, body) {
  standing = await line.call(action, { ...body, epoch: picker.epoch });
  if (standing.schemes) picker.learn(standing.schemes);
  return standing.item;
}

async function fill() {
  await outbox.flush();
  while (held.length < HELD) {
    const item = await fetchItem("claim", { ids: heldIds() });
    if (!item) break;
    // One whose lease had ended, as when another tab let it go, comes back while it is here or its answer is unsent.
    if (!heldIds().includes(item.id)) held.push(item);
    draw();
  }
}

async function renew() {
  const asked = heldIds().slice(0, 200);
  const { ids } = await line.call("renew", { ids: asked });
  // A note that is being written stays with its document.
  const isLost = (item) => asked.includes(item.id) && !ids.includes(item.id) && !byId("flag").open;
  if (held.slice(0, 1).some(isLost)) notify("hint", "That document changed, or went to someone else. Here is the next.");
  held = held.filter((item) => !isLost(item));
  await fill();
}

function drawLine(unsent) {
  const { failure, isForeign, isSlow } = line;
  if (!failure && !isSlow) return notify("line");
  const signedOut = failure?.status === 401;
  const cause = signedOut ? "You are signed out." : (failure?.message ?? "The server is slow to answer.");
  const until = signedOut || isForeign ? `until ${setup.reviewer.name} signs in again` : "until the server has it";
  const kept = unsent ? ` What you did with ${unsent === 1 ? "one document" : `${unsent} documents`} is kept in this browser ${until}.` : "";
  const signIn = element("a", { href: signInUrl(), target: "_blank" }, "Sign in again");
  const reload = element("a", { href: location.href }, "Reload the desk");
  notify("line", cause, kept, " ", signedOut ? signIn : isForeign ? reload : "");
}

function draw() {
  const unsent = outbox.entries;
  const item = line.isForeign ? undefined : held[0];
  drawLine(unsent.length);
  byId("desk").hidden = !item;
  const troubled = line.failure || line.isSlow;
  const emptied = standing && !standing.item && !unsent.length;
  const why = standing?.held_by_others ? "taken" : standing?.waiting && !location.search ? "withheld" : "finished";
  const instead = item || line.isForeign ? null : troubled ? "fetching" : emptied ? why : null;
  for (const id of ["fetching", "taken", "withheld", "finished"]) byId(id).hidden = id !== instead;
  if (standing) {
    const saved = done.filter((entry) => entry.action === "answer" && !unsent.some((other) => isSame(other, entry)));
    const counts = [`${standing.waiting.toLocaleString()} waiting${location.search ? " in all" : ""}`, `${saved.length} done`];
    byId("counts").textContent = [...counts, ...(troubled && unsent.length ? [`${unsent.length} not sent`] : [])].join(" · ");
  }
  if (!item || item === shown) return;
  if (shown && !unread) pause(GLANCE);
  shown = item;
  // The server has escaped every word of the document in these.
  for (const part of ["reading", "similar"]) byId(part).innerHTML = item[part];
  byId("flag").querySelector("form").note.value = item.note ?? "";
  questions.show(item.questions);
  scrollTo(0, 0);
}

/** For this long, nothing can be said about the document on screen. */
function pause(span) {
  clearTimeout(unread);
  unread = span ? setTimeout(pause, span, 0) : null;
  for (const button of document.querySelectorAll(".desk-actions button")) button.ariaDisabled = String(span > 0);
}

function finish(action, details, glance = GLANCE) {
  if (unread || undoing) return;
  const { id, revision } = held.shift();
  const entry = { action, id, revision, at: Date.now(), ...details };
  outbox.add(entry);
  done.push(entry);
  notify("hint");
  if (held.length) pause(glance);
  draw();
  inTurn(fill);
}

function answer(answers, glance) {
  finish("answer", { answers, labels: answers.flatMap(({ labels }) => labels) }, glance);
}

async function undo() {
  const last = done.at(-1);
  if (!last) throw new Error("There is nothing to undo.");
  if (outbox.entries.length) throw new Error("Undo will work once everything has been sent.");
  const item = await fetchItem("undo", { action: last.action, id: last.id }).catch((error) => {
    if (error instanceof Refusal) done.pop();
    throw error;
  });
  done.pop();
  for (const question of item.questions) {
    const labels = last.answers?.find(({ field }) => field === question.field)?.labels;
    if (labels?.length) question.answer = labels;
    else if (labels && question.asked) question.suggestion = [];
  }
  const again = { ...item, note: last.note };
  held = [again, ...held.filter(({ id }) => id !== item.id)];
  notify("hint", `Your ${last.action} is undone, and here is that document again.`);
}

const actions = {
  confirm() {
    const open = questions.findOpen();
    if (!open) return answer(questions.answers);
    const what = `${open.choices.length ? "Pick an answer" : "Choose a label"}${open.name ? ` for ${open.name}` : ""}`;
    if (!unread) notify("hint", `${what} first, or press 0 if no label applies.`);
  },
  none: () => questions.settle([]),
  previous: () => questions.move(-1),
  next: () => questions.move(1),
  skip: () => finish("skip"),
  flag() {
    pause(0);
    byId("flag").showModal();
  },
  find: () => picker.input.focus(),
  help: () => byId("help").showModal(),
  undo() {
    const meant = done.at(-1);
    undoing += 1;
    inTurn(async () => {
      try {
        // If what was meant turns out to have been refused, there is nothing to take back.
        if (!meant?.refused) await undo();
      } finally {
        undoing -= 1;
      }
    });
  },
};
const KEYS = { Enter: "confirm", 0: "none", s: "skip", f: "flag", "/": "find", "?": "help", u: "undo", ArrowLeft: "previous", ArrowRight: "next" };

const canAnswer = () => !byId("desk").hidden && !undoing;

function act(name) {
  if (canAnswer() || name === "undo" || name === "help") actions[name]();
}

addEventListener("keydown", (event) => {
  // For a moment after a dialog closes, the focus is still inside it.
  const target = event.target.closest("dialog:not([open])") ? document.body : event.target;
  const typing = target.closest("input, dialog");
  const pressing = event.key === "Enter" && target.closest("a, button, summary");
  // A key that is held down must not confirm documents that nobody has read.
  if (pressing && event.repeat) event.preventDefault();
  if (typing || pressing || event.ctrlKey || event.metaKey || event.altKey) return;
  const name = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (!name && !/^[1-9]$/.test(event.key)) return;
  event.preventDefault();
  if (event.repeat) return;
  if (name) act(name);
  else if (canAnswer()) picker.press(Number(event.key));
});

addEventListener("click", ({ target, detail }) => {
  const button = target.closest("[data-does]");
  // After a click with the mouse, Enter should go on confirming rather than press this button again.
  if (detail) button?.blur();
  if (button && detail < 2) act(button.dataset.does);
});

byId("flag").addEventListener("submit", ({ target: form }) => finish("flag", { note: form.note.value }));

function retry() {
  if (turns) return;
  if (line.failure) inTurn(renew);
  else if (!held.length || outbox.entries.length) inTurn(fill);
}

setInterval(() => inTurn(renew), RENEW_EVERY);
setInterval(retry, RETRY_EVERY);
// Someone may have signed in, or out, in another tab.
addEventListener("focus", () => turns || inTurn(renew));
addEventListener("pagehide", () => {
  line.call("release", { ids: held.map(({ id }) => id) }, { keepalive: true }).catch(() => {});
});
inTurn(fill);
