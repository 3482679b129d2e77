// Making elements, and bringing the page up to date without disturbing the person at it.

/** @typedef {Node | string | number | false | null | undefined} Part */
/** @typedef {Part | Part[]} Child */

const SVG_TAGS = new Set(["svg", "g", "rect", "line", "text", "title"]);
const EVENTS = ["onclick", "onchange", "oninput", "onsubmit", "onkeydown", "ontoggle"];

/**
 * Strings become text, so nobody's words can become markup.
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
  for (const child of children.flat()) {
    if (child !== false && child != null) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/**
 * Makes the children of `shown` like those of `wanted`, keeping the nodes that are there already,
 * and with them the focus, a draft, a selection and what is scrolled to.
 *
 * @param {Node} shown
 * @param {Node} wanted
 */
export function morph(shown, wanted) {
  const wantedKeys = new Set([...wanted.childNodes].map(keyOf));
  // First, so that what stays need not be moved, which would cost it the focus.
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
  // Whether it is open is the person's choice.
  for (const name of old.getAttributeNames().filter((it) => it !== "open")) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of EVENTS) Reflect.set(old, name, Reflect.get(node, name));
  if (!node.hasAttribute("data-fixed")) morph(old, node);
  // A menu's choice moves by itself when its options change.
  const choice = old.getAttribute("data-value");
  if (old instanceof HTMLSelectElement && choice !== null && old.value !== choice) old.value = choice;
}
