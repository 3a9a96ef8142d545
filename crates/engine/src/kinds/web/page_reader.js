// Runs in every page before the app's own scripts. It reads the page as a person would,
// acts on its controls, and knows when it has settled.
const wait = window.setTimeout.bind(window);
const cancel = window.clearTimeout.bind(window);
// A longer timer is a clock or a toast, not part of the reaction to an action.
const LONGEST_REACTION = 500;
const LONGEST_WAIT = 2500;
const timers = new Set();
let requests = 0;
let lastChange = performance.now();
let isLeaving = false;
const touch = () => (lastChange = performance.now());
const finish = () => (requests--, touch());
const awaited = (owner, name) => {
  const own = owner[name];
  owner[name] = function (...args) {
    requests++;
    return own.apply(this, args).finally(finish);
  };
};

awaited(window, "fetch");
["json", "text"].forEach((name) => awaited(Response.prototype, name));
["arrayBuffer", "text"].forEach((name) => awaited(Blob.prototype, name));
for (const name of ["readAsArrayBuffer", "readAsDataURL", "readAsText"]) {
  const read = FileReader.prototype[name];
  FileReader.prototype[name] = function (...args) {
    read.apply(this, args);
    requests++;
    this.addEventListener("loadend", finish, { once: true });
  };
}
const send = XMLHttpRequest.prototype.send;
XMLHttpRequest.prototype.send = function (...args) {
  requests++;
  this.addEventListener("loadend", finish);
  return send.apply(this, args);
};
let isInTimer = false;
window.setTimeout = (callback, delay = 0, ...args) => {
  const timer = wait(() => {
    if (timers.delete(timer)) touch();
    isInTimer = true;
    try {
      typeof callback === "function" ? callback(...args) : (0, eval)(callback);
    } finally {
      isInTimer = false;
    }
  }, delay);
  // A timer that sets another may be polling, and would never end.
  if (delay <= LONGEST_REACTION && !isInTimer) timers.add(timer);
  return timer;
};
window.clearTimeout = (timer) => (timers.delete(timer), cancel(timer));
new MutationObserver(touch).observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
addEventListener("beforeunload", () => (isLeaving = true));
// The dialogs since the page was last read. Each is answered at once.
const MOST_DIALOGS = 100;
const dialogs = [];
const dialog = (kind, answer) => (text = "", offer = "") => {
  const words = [kind, JSON.stringify(tidy(String(text))), kind === "prompt" && offer !== "" && "= " + JSON.stringify(String(offer))];
  if (dialogs.length < MOST_DIALOGS) dialogs.push(`‹dialog: ${words.filter(Boolean).join(" ")}›\n`);
  return touch(), answer;
};
Object.assign(window, { alert: dialog("alert"), confirm: dialog("confirm", true), prompt: dialog("prompt", "fig"), open: (url) => location.assign(url) });

const INPUT_ROLES = { checkbox: "checkbox", radio: "radio", submit: "button", button: "button", reset: "button", image: "button", number: "spinbutton", range: "spinbutton", date: "date", time: "time", password: "password", file: "file", color: "colour" };
const ROLES = ["button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "option", "textbox"];
const TAG_ROLES = { BUTTON: "button", SUMMARY: "button", SELECT: "combobox", TEXTAREA: "textbox" };
const tidy = (text) => (text ?? "").replace(/\s+/g, " ").replace(/ ([.,:;!?)])/g, "$1").replace(/\( /g, "(").replace(/:(?=\S)(?<!\d:)(?!\/)/g, ": ").trim();
const isShown = (element) => getComputedStyle(element).display === "contents" || element.checkVisibility({ visibilityProperty: true });

function roleOf(element) {
  if (ROLES.includes(element.getAttribute("role"))) return element.getAttribute("role");
  if (element.tagName === "INPUT") return INPUT_ROLES[element.type] ?? "textbox";
  return element.tagName === "A" && element.hasAttribute("href") ? "link" : TAG_ROLES[element.tagName];
}

function wordsIn(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE || !isShown(node) || node.matches("select, textarea")) return "";
  return node.alt || [...node.childNodes].map(wordsIn).join(" ");
}

function nameOf(element) {
  const labelledBy = (element.getAttribute("aria-labelledby") ?? "").split(" ").map((id) => document.getElementById(id)?.textContent ?? "");
  const labels = [...(element.labels ?? [])].map(wordsIn);
  const caption = element.tagName === "INPUT" && roleOf(element) === "button" ? element.value : wordsIn(element);
  return [labelledBy.join(" "), element.ariaLabel, labels.join(" "), caption, element.placeholder, element.title].map(tidy).find(Boolean) ?? "";
}

// The visible text and controls in order. A label is its control's name, not text of its own.
function parts(node, found = [], isLabel = false) {
  if (node.nodeType === Node.TEXT_NODE && !isLabel) found.push({ text: node.data, node, element: node.parentElement });
  if (node.nodeType !== Node.ELEMENT_NODE || !isShown(node)) return found;
  const role = roleOf(node);
  if (role) found.push({ element: node, role, name: nameOf(node) });
  else if (node.tagName === "IMG") found.push({ text: node.alt });
  const children = node.tagName === "SLOT" ? node.assignedNodes({ flatten: true }) : (node.shadowRoot ?? node).childNodes;
  const names = node.tagName === "LABEL" && node.control && isShown(node.control);
  for (const child of role ? [] : children) parts(child, found, isLabel || names);
  return found;
}

function describe({ element, role, name }) {
  const options = element.tagName === "SELECT" ? [...element.options].map((option) => tidy(option.text)) : null;
  const isField = element.matches("input, textarea") && !["button", "checkbox", "radio"].includes(role);
  const value = options ? options[element.selectedIndex] : isField ? element.value : "";
  const states = {
    checked: element.checked || element.ariaChecked === "true" || element.ariaPressed === "true",
    selected: element.ariaSelected === "true",
    disabled: element.matches(":disabled") || element.ariaDisabled === "true",
  };
  const words = [role, JSON.stringify(name), value && "= " + JSON.stringify(value), options && "of " + JSON.stringify(options)];
  return `[${[...words, ...Object.keys(states).filter((state) => states[state])].filter(Boolean).join(" ")}]`;
}

// Line breaks are a matter of markup, so all text between two controls is one line.
function render() {
  const lines = [""];
  for (const part of parts(document.body ?? document.documentElement)) {
    if (!part.role) lines[lines.length - 1] += " " + part.text;
    else lines.push({ line: describe(part) }, "");
  }
  return lines.map((line) => line.line ?? tidy(line)).filter(Boolean).join("\n") + "\n";
}

// Gives the points that the mouse is to visit, or false if the page lacks what is named.
function act({ do: verb, role, name = "", nth, text = "" }, upload) {
  touch();
  if (verb === "reload") return (isLeaving = true), location.reload(), [];
  if (verb === "escape" && !role) return [];
  const part = handles().filter((part) => part.role === role && part.name === name)[nth];
  if (!part) return false;
  if (verb === "hover" || verb === "drag") return pathOf(part, verb === "drag" && text);
  const { element } = part;
  const tell = (...events) => events.forEach((event) => element.dispatchEvent(new (/^(mouse|pointer|dblclick)/.test(event) ? PointerEvent : Event)(event, { bubbles: true })));
  element.focus();
  if (verb === "click" || verb === "double-click") {
    // Nothing lies outside the sandbox, so such a link leaves the page as it is.
    if (element.tagName === "A" && element.protocol !== "javascript:" && element.origin !== location.origin) return [];
    element.removeAttribute("target");
    for (let clicks = verb === "click" ? 1 : 2; clicks > 0; clicks--) {
      tell("pointerdown", "mousedown", "pointerup", "mouseup");
      element.click();
    }
    if (verb !== "click") tell("dblclick");
    return [];
  }
  if (verb === "select") {
    const at = [...(element.options ?? [])].findIndex((option) => tidy(option.text) === text);
    if (at < 0) return false;
    element.selectedIndex = at;
  } else if (verb === "upload") {
    if (upload === null) return false;
    element.files = fileList(text, upload);
  } else if (element.matches("input, textarea")) {
    // Frameworks watch the element's own setter, and would not see this as the user's doing.
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(element), "value").set.call(element, text);
  } else element.textContent = text;
  verb === "escape" ? tell("input") : tell("input", "change");
  return [];
}

async function settled(quiet) {
  const start = touch();
  const isBusy = () => isLeaving || requests > 0 || timers.size > 0 || document.readyState !== "complete";
  while (performance.now() - start < LONGEST_WAIT) {
    await new Promise((resume) => wait(resume, 4));
    if (isBusy()) touch();
    if (performance.now() - lastChange >= quiet) break;
  }
  isLeaving = false;
  return [render() + dialogs.splice(0).join(""), gestures()];
}

// The probes that `craft` has put into the scripts.
const probes = new Set();
let isRetired = false;
// A page hands those and its dialogs to the next, which takes them before the app looks.
if (window === top && location.protocol === "http:") {
  const [met, shown] = JSON.parse(sessionStorage.getItem("__equivfuzz")) ?? [[], []];
  met.forEach((probe) => probes.add(probe));
  dialogs.push(...shown);
  sessionStorage.removeItem("__equivfuzz");
  addEventListener("pagehide", () => !isRetired && probes.size + dialogs.length && sessionStorage.setItem("__equivfuzz", JSON.stringify([[...probes], dialogs])));
}
Object.defineProperty(window, "__equivfuzzHit", { value: (probe) => void probes.add(probe) });

// The page stays until the next case loads, and must not store anything meanwhile.
function retire() {
  for (let timer = wait(() => {}); timer > 0; timer--) cancel(timer);
  isRetired = true;
  sessionStorage.clear();
  window.name = "";
  const met = [...probes];
  probes.clear();
  return met;
}

Object.defineProperty(window, "__equivfuzz", { value: { act, settled, retire } });
