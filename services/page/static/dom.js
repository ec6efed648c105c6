// DOM helpers. Content is always added as text or as elements, and never as HTML, so data cannot inject markup.

/**
 * Returns an element that the page is known to have, and throws an error if it is missing or of the wrong type.
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {new () => T} [type]
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`the page has no ${selector}`);
  return /** @type {T} */ (element);
}

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * Shows a text, or an Error's message in the error style. If the text has not changed, the element is left
 * alone, so that the user's selection survives and a screen reader does not repeat the text.
 * @param {HTMLElement} element
 * @param {unknown} message
 */
export function setText(element, message) {
  const text = message instanceof Error ? message.message : String(message);
  element.classList.toggle("error", message instanceof Error);
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Replaces an element's children, unless the new ones are equal to the old.
 * @param {HTMLElement} element
 * @param {Node[]} children
 */
export function setChildren(element, children) {
  const old = element.childNodes;
  if (old.length !== children.length || children.some((child, i) => !child.isEqualNode(old[i]))) {
    element.replaceChildren(...children);
  }
}
