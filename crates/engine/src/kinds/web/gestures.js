// Finds what a page answers to besides plain clicks on controls, and where the mouse must go for it.
// It shares a scope with page_reader.js.
const MOST_OF_A_KIND = 6;
const listeners = new WeakMap();
const listen = EventTarget.prototype.addEventListener;
EventTarget.prototype.addEventListener = function (type, ...rest) {
  const target = this ?? window;
  listeners.set(target, (listeners.get(target) ?? new Set()).add(type));
  return listen.call(target, type, ...rest);
};
const listens = (target, ...types) => types.some((type) => listeners.get(target)?.has(type) || target["on" + type]);
const lineage = (node) => (node ? [node, ...lineage(node.parentNode ?? node.host ?? node.defaultView)] : []);
const hears = (element, ...types) => lineage(element).some((target) => listens(target, ...types));
const cursorOf = (element) => getComputedStyle(element).cursor;

// All that an action can name: the controls, and each piece of text.
function handles() {
  const named = parts(document.body ?? document.documentElement).filter((part) => part.element);
  const counts = new Map();
  for (const part of named) {
    if (!part.role) Object.assign(part, { role: "text", name: tidy(part.text) });
    const key = `${part.role} ${part.name}`;
    counts.set(key, (part.nth = counts.get(key) ?? 0) + 1);
  }
  return named.filter((part) => part.role !== "text" || part.name);
}

function pathOf(part, onto) {
  const target = onto && handles().find((other) => other.role === "text" && other.name === onto);
  if (onto !== false && !target) return false;
  part.element.scrollIntoView({ block: "nearest", behavior: "instant" });
  return [part, target].filter(Boolean).map(({ element, node }) => {
    const range = new Range();
    range.selectNode(node ?? element);
    const box = range.getClientRects()[0] ?? element.getBoundingClientRect();
    return [box.x + box.width / 2, box.y + box.height / 2];
  });
}

function fileList(path, base64) {
  const types = { csv: "text/csv", json: "application/json", png: "image/png", svg: "image/svg+xml", txt: "text/plain" };
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const transfer = new DataTransfer();
  transfer.items.add(new File([bytes], path.split("/").pop(), { type: types[path.split(".").pop()], lastModified: 0 }));
  return transfer.files;
}

// The selectors of what a style sheet shows something for while the mouse is over it.
let revealing = { sheets: -1 };
function revealingSelectors() {
  if (revealing.sheets === document.styleSheets.length) return revealing.selectors;
  const rulesIn = (holder) => [...(holder?.cssRules ?? [])].flatMap((rule) => [rule, ...rulesIn(rule.styleSheet ?? rule)]);
  const isOwn = (sheet) => !sheet.href || sheet.href.startsWith(location.origin);
  const shows = (rule) => rule.selectorText?.includes(":hover") && (rule.style.display || rule.style.visibility);
  const rules = [...document.styleSheets].filter(isOwn).flatMap(rulesIn).filter(shows);
  const hosts = rules.flatMap((rule) => rule.selectorText.split(",")).flatMap((selector) => selector.match(/.+(?=:hover)/) ?? []);
  revealing = { sheets: document.styleSheets.length, selectors: hosts.filter((host) => CSS.supports(`selector(${host})`)) };
  return revealing.selectors;
}

function gestures() {
  const all = handles();
  const texts = all.filter((part) => part.role === "text");
  const as = (verb, text) => ({ role, name, nth }) => ({ do: verb, role, name, nth, text });
  const within = (host) => [...texts, ...all].find((part) => host.contains(part.element));
  // A framework's root listens for everything on behalf of all that is in it.
  const own = (...types) => [...document.querySelectorAll("body *")].filter((host) => listens(host, ...types) && !listens(host, "wheel"));
  const hosts = revealingSelectors().flatMap((selector) => [...document.querySelectorAll(selector)]);
  const hovered = new Set([...hosts, ...own("mouseenter", "mouseover", "pointerenter")].map(within).filter(Boolean));
  const isItem = ({ element }) => element.closest("li, td, [role=listitem], [role=row]") || listens(element, "dblclick");
  const movable = texts.filter(({ element }) => element.closest("[draggable=true]") || /move|grab/.test(cursorOf(element)));
  const places = [...new Set([...own("drop").map(within), ...movable])].filter((part) => part?.role === "text");
  const ontoOthers = (part) => places.filter((place) => place.name !== part.name).map((place) => as("drag", place.name)(part));
  const isTypedIn = ({ element, role }) => role === "textbox" && element === document.activeElement && hears(element, "keydown", "keyup");
  const dialogs = [...document.querySelectorAll("dialog, [role=dialog], [role=menu], [aria-expanded=true]")].filter(isShown);
  const kinds = [
    [...hovered].map(as("hover")),
    texts.filter((part) => isItem(part) && hears(part.element, "dblclick")).map(as("double-click")),
    texts.filter(({ element }) => cursorOf(element) === "pointer" || listens(element, "click")).map(as("click")),
    movable.flatMap(ontoOthers),
    all.filter(isTypedIn).map(as("escape", "plum")),
    dialogs.length ? [{ do: "escape" }] : [],
  ];
  return kinds.flatMap((kind) => kind.slice(0, MOST_OF_A_KIND));
}
