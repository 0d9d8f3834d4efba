// What was chosen and typed in a form marked `data-draft` is remembered by name, in the tab's history. On Back, a
// browser would choose the button in the same place, whichever action is there by then.

const PAUSE_MS = 400; // browsers limit how often the history may be written

export function keepDrafts() {
  for (const form of document.querySelectorAll("[data-draft]")) {
    if (history.state?.[form.id]) fill(form, history.state[form.id]);
  }

  // This also makes Back ask for a page again, in place of an error, if it was the answer to a form.
  function save({ target }) {
    const form = target.closest("[data-draft]");
    if (form) history.replaceState({ ...history.state, [form.id]: valuesOf(form) }, "");
  }

  let timer;
  addEventListener("input", (event) => {
    clearTimeout(timer);
    timer = setTimeout(save, PAUSE_MS, event);
  });
  addEventListener("change", save);
  addEventListener("submit", save);
}

// A box marked `data-prefilled` counts only once it is edited: what the console filled in may be out of date later.
export function valuesOf(within) {
  const counts = (each) =>
    isTickBox(each) ? each.checked : !each.matches("[data-prefilled]") || each.value !== each.defaultValue;
  return Object.fromEntries(controlsOf(within).filter(counts).map((each) => [each.name, each.value]));
}

export function fill(within, values) {
  for (const each of controlsOf(within)) {
    if (isTickBox(each)) each.checked = values[each.name] === each.value;
    else each.value = values[each.name] ?? each.value;
  }
}

function controlsOf(within) {
  return [...within.querySelectorAll("input[name]:not([type=hidden]), select, textarea")];
}

function isTickBox(control) {
  return control.matches("[type=radio], [type=checkbox]");
}
