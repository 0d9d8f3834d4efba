// The jobs that are selected in a list. They are remembered by key, in the tab's history: a browser would tick the
// same rows again, whichever jobs are in them by then.

import { fill, valuesOf } from "./drafts.js";

const TO_NEXT_PAGE = "selection";

export function followSelection(form) {
  const boxes = [...form.querySelectorAll("[type=checkbox][name=key]")];
  const shown = new Set(boxes.map((box) => box.value));
  const actionBar = form.querySelector(".bulk");
  const total = Number(form.dataset.total);
  const isWholeList = boxes.length === total;
  const listState = [total, form.dataset.skipped, ...shown].join();
  const number = new Intl.NumberFormat("en").format;

  let all = false;
  let keys = new Set(); // those that are selected; with `all`, those that are not

  function show() {
    if (all && keys.size >= total) [all, keys] = [false, new Set()];
    for (const box of boxes) box.checked = all !== keys.has(box.value);
    form.elements.all.checked = all;
    form.elements.all.indeterminate = keys.size > 0;
    const unseen = [...keys].filter((key) => all || !shown.has(key));
    const name = all ? "except" : "key";
    form.querySelector("#unseen").replaceChildren(
      ...unseen.map((value) => Object.assign(document.createElement("input"), { type: "hidden", name, value })),
    );
    const ofAll = keys.size ? `${number(total - keys.size)} of ${number(total)}` : `All ${number(total)}`;
    const elsewhere = unseen.length ? `, ${number(unseen.length)} not on this page` : "";
    form.elements.selected.value = all ? `${ofAll} selected` : `${number(keys.size)} selected${elsewhere}`;
  }

  function snapshot() {
    // A list that fits the page is remembered job by job, which stays right when the list changes.
    const which = isWholeList
      ? { all: false, keys: boxes.filter((box) => box.checked).map((box) => box.value) }
      : { all, keys: [...keys] };
    return { ...which, total, listState, fields: valuesOf(actionBar) };
  }

  function restore(saved) {
    if (saved.all && saved.listState !== listState) {
      return say(`The list has changed since you selected all ${number(saved.total)}, so nothing is selected.`);
    }
    all = saved.all;
    keys = new Set(saved.keys.filter((key) => shown.has(key) || !isWholeList));
    const left = saved.keys.length - keys.size;
    if (left && !all) say(`${number(left)} that you selected ${left === 1 ? "has" : "have"} left this list.`);
    if (all || keys.size) fill(actionBar, saved.fields);
  }

  function say(sentence) {
    Object.assign(form.querySelector("#changed"), { textContent: sentence, hidden: !sentence });
  }

  function changed() {
    show();
    history.replaceState(snapshot(), "");
  }

  form.addEventListener("change", ({ target }) => {
    if (target === form.elements.all) {
      [all, keys] = [target.checked, new Set()];
      document.querySelector(".filters").reset(); // "all that match" is about the filter that is applied
    } else if (boxes.includes(target) && !keys.delete(target.value)) keys.add(target.value);
    say("");
    changed();
  });
  form.addEventListener("submit", changed);
  form.addEventListener("reset", () => {
    [all, keys] = [false, new Set()];
    setTimeout(changed); // once the browser has cleared the fields
  });
  form.querySelector(".paging").addEventListener("click", ({ target }) => {
    if (target.href) sessionStorage.setItem(TO_NEXT_PAGE, JSON.stringify({ to: target.href, ...snapshot() }));
  });

  const carried = JSON.parse(sessionStorage.getItem(TO_NEXT_PAGE));
  sessionStorage.removeItem(TO_NEXT_PAGE);
  if (history.state) restore(history.state);
  else if (carried?.to === location.href) restore({ ...carried, listState });
  changed();
}
