/** @file Keeps the second click of a double click from what has moved under the pointer since the first. */

const DOUBLE_CLICK_MS = 600;
const SAME_PLACE_PX = 8;

/** @type {?{event: MouseEvent, button: Element}} */
let first = null;

/** @param {MouseEvent} event */
function screen(event) {
  if (event.detail === 0) return; // It comes from the keyboard.
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  if (first && button !== first.button && event.timeStamp - first.event.timeStamp < DOUBLE_CLICK_MS &&
      Math.hypot(event.clientX - first.event.clientX, event.clientY - first.event.clientY) < SAME_PLACE_PX) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.type === "click") {
    first = button && {event, button};
  }
}

export function screenDoubleClicks() {
  window.addEventListener("mousedown", screen, true);
  window.addEventListener("click", screen, true);
}
