// The workbench: keeps the draft, and has the server check, try, backtest and publish it.

import { request } from "./request.js";
import { Editor, element } from "./rule-editor.js";

const PAUSE = 300;
const POLL = 400;

const $ = (id) => document.getElementById(id);
const { url, version, owner } = $("workbench").dataset;
const storageKey = `doctriage.rules:${url}:${owner}`;

let live = { version: Number(version), source: $("source").defaultValue };
let base = live.version;
let tested;

restoreDraft();
const editor = new Editor($("source"), $("gutter"), $("problems"));

function restoreDraft() {
  const draft = JSON.parse(localStorage.getItem(storageKey));
  if (draft && draft.source !== live.source) {
    $("source").value = draft.source;
    base = draft.base;
  }
}

function keepDraft() {
  const unpublished = editor.source !== live.source;
  $("unpublished").hidden = $("discard").hidden = !unpublished;
  $("backtest-stale").hidden = tested === undefined || tested === editor.source;
  try {
    if (unpublished) localStorage.setItem(storageKey, JSON.stringify({ source: editor.source, base }));
    else localStorage.removeItem(storageKey);
  } catch {
    say("This browser has no room to keep the draft. Publish or copy it before you leave.", "warn");
  }
}

function say(message, tone) {
  Object.assign($("said"), { textContent: message, className: `notice ${tone}`, hidden: false });
}

const notice = (error) => element("p", { className: "notice bad", role: "alert" }, error.message);

/** Each call abandons the one before, so that a slow answer never lands on top of a newer one. */
function latestOnly(work, onError) {
  let controller;
  return async () => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    try {
      await work({ signal });
    } catch (error) {
      if (!signal.aborted) onError(error);
    }
  };
}

function afterPause(work) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, PAUSE);
  };
}

const setVerdict = (textContent, className) => Object.assign($("verdict"), { textContent, className });

const check = latestOnly(
  async (options) => {
    const found = await request("POST", `${url}/check`, { source: editor.source }, options);
    editor.show(found.problems);
    if (!found.valid) setVerdict(found.summary, "bad");
    else setVerdict(`No errors. ${found.summary}`, found.problems.length ? "warn" : "good");
    $("overtaken").hidden = found.live_version <= base;
  },
  (error) => setVerdict(`Not checked. ${error.message}`, "bad"),
);

const trySample = latestOnly(
  async (options) => {
    const sample = Object.fromEntries(new FormData($("sample")));
    const filled = Object.values(sample).some(Boolean);
    const body = { ...sample, source: editor.source };
    $("trial").innerHTML = filled ? await request("POST", `${url}/try`, body, options) : "";
  },
  (error) => $("trial").replaceChildren(notice(firstLine(error))),
);

/** The editor lists the errors themselves. */
const firstLine = (error) => ({ message: error.message.split("\n")[0] });

const suggest = latestOnly(
  async (options) => {
    $("suggestions").replaceChildren(element("progress", { ariaLabel: "Reading the labelled documents" }));
    const query = new URLSearchParams(new FormData($("suggest")));
    $("suggestions").innerHTML = await request("GET", `${url}/suggestions?${query}`, undefined, options);
  },
  (error) => $("suggestions").replaceChildren(notice(error)),
);

function showProgress({ stage, done, total }) {
  const [text, bar] = $("backtest-progress").children;
  $("backtest-progress").hidden = false;
  text.textContent = total ? `${stage}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : stage;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}

const backtest = latestOnly(
  async (options) => {
    const { source } = editor;
    tested = undefined;
    $("backtest").hidden = false;
    $("backtest-stale").hidden = true;
    $("backtest-report").replaceChildren();
    showProgress({ stage: "Starting" });
    $("backtest").scrollIntoView({ block: "nearest" });
    const started = await request("POST", `${url}/backtests`, { source }, options);
    let job;
    while (!(job = await request("GET", started.url, undefined, options)).report) {
      if (job.state === "failed") throw new Error(job.error);
      if (job.state === "cancelled") throw new Error("A newer backtest of yours took this one's place.");
      showProgress(job.progress ?? { stage: job.state === "queued" ? "Waiting for a worker" : "Starting" });
      await new Promise((resume) => setTimeout(resume, POLL));
    }
    tested = source;
    $("backtest-progress").hidden = true;
    $("backtest-stale").hidden = tested === editor.source;
    $("backtest-report").innerHTML = job.report;
    if (document.activeElement !== editor.area) $("backtest").scrollIntoView();
  },
  (error) => {
    $("backtest-progress").hidden = true;
    $("backtest-report").replaceChildren(notice(firstLine(error)));
  },
);

const dialog = $("publishing");
const refusal = dialog.querySelector('[role="alert"]');

const showChanges = latestOnly(
  async (options) => {
    const note = dialog.querySelector('[name="note"]')?.value ?? "";
    $("changes").innerHTML = await request("POST", `${url}/changes`, { source: editor.source, base }, options);
    dialog.querySelector('[name="note"]')?.setAttribute("value", note);
    if (!dialog.open) dialog.showModal();
  },
  (error) => say(error.message, "bad"),
);

async function publish(event) {
  event.preventDefault();
  const form = new FormData(event.target);
  const { source } = editor;
  const body = { source, base: Number(form.get("base")), note: form.get("note"), new_labels: form.has("new_labels") };
  try {
    live = { source, ...(await request("POST", `${url}/publish`, body)) };
  } catch (error) {
    Object.assign(refusal, { textContent: error.message, hidden: false });
    if (error.status === 409) await showChanges();
    return;
  }
  base = live.version;
  dialog.close();
  $("changes").replaceChildren();
  $("backtest").hidden = true;
  Object.assign($("live"), { textContent: `Version ${base} is live`, className: "badge good" });
  say(`Published as version ${base}. It applies from now on, and waiting documents are decided again.`, "good");
  keepDraft();
  refresh();
}

function selectTab(chosen) {
  for (const tab of chosen.parentElement.children) {
    tab.ariaSelected = tab === chosen;
    $(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}

const refresh = () => Promise.all([check(), trySample()]);

editor.area.addEventListener("input", keepDraft);
editor.area.addEventListener("input", afterPause(refresh));
$("sample").addEventListener("input", afterPause(trySample));
$("sample").addEventListener("submit", (event) => event.preventDefault());
$("suggest")?.addEventListener("submit", (event) => {
  event.preventDefault();
  suggest();
});
$("run-backtest").addEventListener("click", backtest);
$("show-changes").addEventListener("click", showChanges);
dialog.addEventListener("submit", publish);
dialog.addEventListener("close", () => (refusal.hidden = true));
$("discard").addEventListener("click", () => {
  if (!confirm("Discard your draft and go back to the live rules?")) return;
  localStorage.removeItem(storageKey);
  location.reload();
});
document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const { line, column, rule } = button?.dataset ?? {};
  if (line) editor.goTo(Number(line), Number(column ?? 1));
  if (rule) editor.addRule(rule);
  if (button?.role === "tab") selectTab(button);
});

$("unpublished").hidden = $("discard").hidden = editor.source === live.source;
const linked = location.hash.match(/^#line-([1-9]\d*)$/);
if (linked) editor.goTo(Number(linked[1]));
refresh();
