// Updates the regions marked `data-live` in place. A node that stays is never replaced, so it keeps what was typed
// into it, the cursor and any selected text, and no region has to hold still for those.

const FIRST_REFRESH_MS = 250;
const REFRESH_MS = 2000;
const PATIENCE_MS = 10000;
const NO_ANSWER = "The console is not answering.";

export function keepCurrent(address) {
  // Sooner at first: a page that follows a command is waiting for its answer.
  async function refresh(waited) {
    if (!document.hidden && document.getElementById("live")?.checked !== false) {
      const problem = await update(address);
      const banner = document.getElementById("offline");
      banner.hidden = !problem;
      if (problem && banner.firstChild.textContent !== problem) banner.firstChild.textContent = problem;
    }
    const wait = Math.min(1.5 * waited, REFRESH_MS);
    setTimeout(refresh, wait, wait);
  }
  setTimeout(refresh, FIRST_REFRESH_MS, FIRST_REFRESH_MS);
}

// Returns why it could not, if so.
async function update(address) {
  let response, page;
  try {
    response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return NO_ANSWER;
  }
  if (response.status === 401) {
    if (!hasTypedText(document)) location.reload();
    return "You are signed out. Copy what you have typed, then reload to sign in.";
  }
  if (!response.ok) return page.getElementById("refusal")?.textContent ?? NO_ANSWER;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) merge(region, fresh);
  }
}

function merge(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.data = fresh.data;
    return;
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);

  const unused = [...node.childNodes].map((child) => ({ child, kind: kindOf(child) }));
  const wanted = [...fresh.childNodes].map((freshChild) => {
    const kind = kindOf(freshChild);
    const at = unused.findIndex((each) => each.kind === kind);
    if (at < 0) return freshChild;
    const [{ child }] = unused.splice(at, 1);
    merge(child, freshChild);
    return child;
  });
  for (const { child } of unused) {
    if (child.nodeName === "FORM" && hasTypedText(child)) markOutdated(child);
    else node.removeChild(child); // a form's `remove` may be its field of that name
  }

  let next = node.firstChild;
  for (const child of wanted) {
    // Moving the node that has the cursor would take the cursor out of it, so the others move around it.
    if (child === next || child.contains(document.activeElement)) next = child.nextSibling;
    else node.insertBefore(child, next);
  }
}

// Two nodes of one kind are taken for the same thing at two times.
function kindOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  const field = node.matches("label") ? node.querySelector("[name]") : node;
  const role = node.matches("div:not([id])") ? node.className : "";
  const choice = field?.matches("[type=radio], option") ? field.value : "";
  return [node.nodeName, node.getAttribute("id"), field?.getAttribute("name"), role, choice].join();
}

function hasTypedText(within) {
  return [...within.querySelectorAll("textarea, input:not([type])")].some((box) => box.value !== box.defaultValue);
}

// If the form applies again later, merging undoes this.
function markOutdated(form) {
  if (form.querySelector(".outdated")) return;
  const textContent = "This no longer applies. It stays here so that you can copy what you typed.";
  const note = { className: "outdated notice warn", role: "alert", textContent };
  form.prepend(Object.assign(document.createElement("p"), note));
  for (const button of form.querySelectorAll("button")) button.disabled = true;
}
