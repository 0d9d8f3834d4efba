// Every page works without scripts. They add live updates, drafts and a selection that outlast a page, and shortcuts.

import { keepDrafts } from "./drafts.js";
import { keepCurrent } from "./live.js";
import { followSelection } from "./selection.js";

const source = document.body.dataset.refresh;
if (source) keepCurrent(source === "page" ? location.href : source);

const selection = document.getElementById("selection");
if (selection) followSelection(selection);
keepDrafts();

// Back may bring a page out of the browser's memory, with a plan that has been sent or a filter that is not applied.
addEventListener("pageshow", (event) => {
  if (event.persisted && document.querySelector("main form[autocomplete=off]")) location.reload();
});

addEventListener("click", (event) => {
  if (event.target.matches("[data-back]") && history.length > 1) {
    event.preventDefault();
    history.back();
  }
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    document.getElementById("find")?.focus();
  }
});
