// Ticking search results, and marking them as relevant or not.

import { request } from "./request.js";

const results = document.querySelector("#results");

if (results) {
  const all = results.querySelector("#all");
  const failure = results.querySelector("#failure");
  const boxes = [...results.querySelectorAll('[name="chosen"]')];
  // One at a time, so that the last press is the one that is stored.
  let sending = Promise.resolve();

  const showTicks = () => {
    const ticked = boxes.filter((box) => box.checked).length;
    all.checked = ticked === boxes.length;
    all.indeterminate = ticked > 0 && !all.checked;
    for (const button of results.querySelectorAll("[data-bulk]")) button.disabled = ticked === 0;
  };

  const mark = async (button) => {
    const takingBack = button.ariaPressed === "true";
    const body = new FormData();
    body.set("id", button.closest("li").dataset.id);
    body.set("relevant", takingBack ? "none" : button.value);
    try {
      await request("POST", results.dataset.mark, body);
      for (const each of button.parentElement.children) each.ariaPressed = each === button && !takingBack;
      failure.hidden = true;
    } catch (error) {
      failure.textContent = error.message;
      failure.hidden = false;
    }
  };

  results.addEventListener("change", ({ target }) => {
    if (target === all) for (const box of boxes) box.checked = all.checked;
    showTicks();
  });
  results.addEventListener("click", ({ target }) => {
    if (target.matches(".marks button")) sending = sending.then(() => mark(target));
  });
  addEventListener("pageshow", showTicks);
}
