/** @file Which view is shown. The address holds its name, so the back button works. */

import {part} from "./dom.js";

const VIEWS = ["overview", "rules", "shares", "explain", "customers", "usage", "overrides"];

export function currentView() {
  return VIEWS.find(name => location.hash === `#${name}`) || VIEWS[0];
}

export function showView() {
  const current = currentView();
  for (const name of VIEWS) part(`${name}-view`).hidden = name !== current;
  for (const link of part("nav").querySelectorAll("a")) {
    if (link.hash === `#${current}`) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  document.title = `${current[0].toUpperCase()}${current.slice(1)} · Ration`;
}

/** @param {string} name */
export function goTo(name) {
  history.pushState(null, "", `#${name}`);
  showView();
}

export function focusView() {
  part(`${currentView()}-title`).focus();
}
