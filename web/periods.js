/** @file Pictures of use against a limit: a meter for one window, and a chart for a key's history. */

import {element, meter} from "./dom.js";
import * as format from "./format.js";

const MOST_BARS = 14;

/** @param {{used: number, limit: ?number}} use A limit of 0 counts as 1, as on the server */
export function shareOf({used, limit}) {
  return limit === null ? 0 : used / Math.max(limit, 1);
}

/** @param {{used: number, limit: ?number}} use */
function toneOf(use) {
  const share = shareOf(use);
  if (share >= 1) return "bad";
  return share >= 0.8 ? "warn" : "info";
}

/** @param {{used: number, limit: ?number}} use */
export function useMeter(use) {
  return meter(shareOf(use), toneOf(use));
}

/**
 * @param {string} className
 * @param {number} share
 */
function column(className, share) {
  const made = element("div", className);
  made.style.height = `${100 * share}%`;
  return made;
}

/** @param {import("./types.js").Period[]} periods Oldest first */
export function periodChart(periods) {
  const shown = periods.slice(-MOST_BARS);
  const top = Math.max(1, ...shown.flatMap(({used, limit}) => [used, limit || 0]));
  const bars = shown.map(period => {
    const words = `${format.moment(period.start)} to ${format.moment(period.end)}: ` +
      format.useOf(period.used, period.limit);
    const picture = element("div", "bar", column("used", period.used / top),
      period.limit !== null && column("cap", period.limit / top));
    const item = element("li", toneOf(period), element("b", "", format.short(period.used)), picture,
      element("span", "", format.day(period.start)));
    item.title = words;
    item.setAttribute("aria-label", words);
    return item;
  });
  return element("div", "stack tight", element("ol", "periods", ...bars),
    element("p", "hint", "Use in each window, by its start. The dashed line is its limit."));
}
