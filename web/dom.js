/** @file Builds elements. A string always becomes a text node, so no text can become markup. */

/** @typedef {Node | string | false | null | undefined} Child What is false or empty is left out. */

/** @param {Child[]} children */
function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...present(children));
  return made;
}

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`The page has no ${type.name} "${id}"`);
  return found;
}

/** @param {string} id */
export function part(id) {
  return find(id, HTMLElement);
}

/**
 * Replaces only the children that differ, so that a selection survives a poll and a screen reader
 * does not repeat itself. Not for children with handlers, which comparing cannot see.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const wanted = present(children).map(child => typeof child === "string" ? new Text(child) : child);
  const old = [...parent.childNodes];
  wanted.forEach((child, i) => {
    if (!old[i]) parent.append(child);
    else if (!old[i].isEqualNode(child)) old[i].replaceWith(child);
  });
  old.slice(wanted.length).forEach(child => child.remove());
}

/**
 * @param {string} text
 * @param {string} subject What it acts on, for those who cannot see what it stands beside
 * @param {() => unknown} action
 */
export function button(text, subject, action, className = "") {
  const made = element("button", className, text);
  made.type = "button";
  if (subject) made.setAttribute("aria-label", `${text} ${subject}`);
  made.addEventListener("click", action);
  return made;
}

/**
 * @param {string} text
 * @param {string} tone
 */
export function badge(text, tone = "plain") {
  return element("span", `badge ${tone}`, text);
}

/**
 * @param {string} tone
 * @param {string} title
 * @param {Child[]} children
 */
export function banner(tone, title, ...children) {
  return element("div", `banner ${tone}`, element("strong", "", title), ...children);
}

/**
 * A picture of a share that the text beside it gives.
 * @param {number} share
 * @param {string} tone
 */
export function meter(share, tone) {
  const bar = element("div");
  bar.style.width = `${Math.ceil(100 * Math.min(share, 1))}%`;
  return element("div", `meter ${tone}`, bar);
}

/**
 * A term and its description, or nothing if there is no description.
 * @param {string} term
 * @param {Child[]} description
 */
export function fact(term, ...description) {
  return description.some(Boolean) ? [element("dt", "", term), element("dd", "", ...description)] : [];
}

/**
 * A disabled field is not checked when the form is sent.
 * @param {string} id
 * @param {boolean} shown
 */
export function showFields(id, shown) {
  const fields = find(id, HTMLFieldSetElement);
  fields.hidden = fields.disabled = !shown;
}
