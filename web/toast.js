/** @file Says for a while how an action went, and may offer to take it back. */

import {banner, button, element, part} from "./dom.js";
import {focusView} from "./views.js";

const SHOWN_MS = 8000;
const UNDO_SHOWN_MS = 60000;
const MOST_UNDOS = 3;

/** @type {?HTMLElement} */
let latest = null;

/**
 * @param {"good" | "warn" | "bad"} tone
 * @param {string} text
 */
export function toast(tone, text) {
  if (latest) latest.remove();
  const shown = latest = banner(tone, text);
  part("toast").append(shown);
  setTimeout(() => shown.remove(), tone === "warn" ? 3 * SHOWN_MS : SHOWN_MS);
}

/**
 * No other toast takes its place.
 * @param {string} text
 * @param {string} subject
 * @param {() => unknown} undo
 */
export function toastWithUndo(text, subject, undo) {
  const close = () => {
    if (shown.contains(document.activeElement)) focusView();
    shown.remove();
  };
  const shown = banner("good undoable", text, element("div", "actions",
    button("Undo", subject, () => {
      close();
      undo();
    }, "tinted"), button("Dismiss", "", close)));
  if (latest) latest.remove();
  part("toast").append(shown);
  [...part("toast").querySelectorAll(".undoable")].slice(0, -MOST_UNDOS).forEach(old => old.remove());
  setTimeout(close, UNDO_SHOWN_MS);
}
