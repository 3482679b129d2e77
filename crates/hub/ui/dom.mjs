// Creates elements, and updates the page without disturbing the person who is using it.

/** @typedef {Node | string | number | false | null | undefined} Part */
/** @typedef {Part | Part[] | (Part | Part[])[]} Child */

const SVG_TAGS = new Set(["svg", "g", "rect", "line", "text", "title"]);
const EVENTS = ["onclick", "onchange", "oninput", "onsubmit", "onkeydown", "ontoggle"];

/**
 * Creates an element. String children become text nodes, so no message can inject markup.
 *
 * @param {string} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} attributes
 * @param {Child[]} children
 * @returns {Element}
 */
export function h(tag, attributes, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const child of children.flat(2)) {
    if (child !== false && child != null) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/**
 * Updates the children of `shown` to match those of `wanted`. Existing nodes are reused, which
 * preserves the focus, drafts, the selection and scroll positions.
 *
 * @param {Node} shown
 * @param {Node} wanted
 */
export function morph(shown, wanted) {
  const wantedKeys = new Set([...wanted.childNodes].map(keyOf));
  // Remove nodes first, so that the remaining ones need not be moved, which would lose the focus.
  for (const node of Array.from(shown.childNodes)) {
    if (keyOf(node) && !wantedKeys.has(keyOf(node))) node.remove();
  }
  const keyed = new Map([...shown.childNodes].map((node) => [keyOf(node), node]));
  let place = shown.firstChild;
  for (const node of Array.from(wanted.childNodes)) {
    const old = keyOf(node) ? keyed.get(keyOf(node)) : place && !keyOf(place) ? place : null;
    if (!old || old.nodeName !== node.nodeName) {
      shown.insertBefore(node, place);
      if (old && old === place) place = place.nextSibling;
      old?.remove();
      continue;
    }
    if (old === place) place = place.nextSibling;
    else shown.insertBefore(old, place);
    update(old, node);
  }
  while (place) {
    const next = place.nextSibling;
    place.remove();
    place = next;
  }
}

/**
 * @param {Node} old
 * @param {Node} node
 */
function update(old, node) {
  if (!(old instanceof Element && node instanceof Element)) {
    if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return;
  }
  // Keep `open`, which is the person's choice, and `tabindex`, without which the focus is lost.
  for (const name of old.getAttributeNames().filter((it) => it !== "open" && it !== "tabindex")) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of EVENTS) Reflect.set(old, name, Reflect.get(node, name));
  if (!node.hasAttribute("data-fixed")) morph(old, node);
  // A field with `data-value` follows the page's state. A menu needs this because its selection can
  // move when its options change.
  const value = old.getAttribute("data-value");
  if ("value" in old && value !== null && old.value !== value) old.value = value;
}

/**
 * Runs `change`. If it removes the focused element, the focus moves to the enclosing section
 * instead of the top of the page.
 *
 * @param {() => void} change
 */
export function preserveFocus(change) {
  const holders = [];
  for (let element = document.activeElement; element; element = element.parentElement) holders.push(element);
  change();
  const nearest = holders.find((it) => it.isConnected);
  if (nearest === holders[0] || !(nearest instanceof HTMLElement)) return;
  const target = nearest.closest("section") ?? document.querySelector("main");
  target?.setAttribute("tabindex", "-1");
  target?.focus({ preventScroll: true });
}
