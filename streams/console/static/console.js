// Every page works without this script. It adds live updates, the count of a selection, and shortcuts.

const REFRESH_MS = 2000;
const PATIENCE_MS = 10000;
const FOCUSABLE = "a, button, input, [tabindex]";

// As the server last sent each region: one that has not changed is left alone, with whatever was typed into it.
const sent = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region, region.outerHTML]));

function isInUse(region) {
  const selection = getSelection();
  const typing = document.activeElement.matches("textarea, input:not([type])");
  return typing ? region.contains(document.activeElement) : !selection.isCollapsed && region.contains(selection.anchorNode);
}

function update(region, fresh) {
  if (!fresh || fresh.outerHTML === sent.get(region) || isInUse(region)) return;
  sent.set(region, fresh.outerHTML);
  const focused = [...region.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  region.className = fresh.className;
  region.replaceChildren(...fresh.childNodes);
  region.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
}

async function refresh(address) {
  if (!document.hidden && document.getElementById("live")?.checked !== false) {
    let answered = false;
    try {
      const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
      if (response.status === 401) return location.reload();
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      answered = response.ok;
      if (answered) for (const region of sent.keys()) update(region, page.getElementById(region.id));
    } catch {
      // The banner below says so, and the next round tries again.
    }
    document.getElementById("offline").hidden = answered;
  }
  setTimeout(refresh, REFRESH_MS, address);
}

function followSelection(form) {
  const all = form.elements.all;
  const boxes = [...form.querySelectorAll("[name=key]")];
  function count(changed) {
    if (changed === all) for (const box of boxes) box.checked = all.checked;
    const some = boxes.filter((box) => box.checked).length;
    if (some < boxes.length) all.checked = false;
    all.indeterminate = some > 0 && !all.checked;
    form.elements.selected.value = all.checked ? "All selected" : `${some} selected`;
  }
  form.addEventListener("change", (event) => count(event.target));
  addEventListener("pageshow", () => setTimeout(count)); // after the browser has restored the boxes
}

const source = document.body.dataset.refresh;
if (source) setTimeout(refresh, REFRESH_MS / 4, source === "page" ? location.href : source);

const selection = document.getElementById("selection");
if (selection?.elements.all) followSelection(selection);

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
