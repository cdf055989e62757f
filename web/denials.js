/** @file The most denied keys and the recent denials, each a step from its cause and its cure. */

import {badge, button, element, fill, find, part} from "./dom.js";
import {explainKey} from "./explain.js";
import {feed, policy, refresh} from "./feed.js";
import * as format from "./format.js";
import {fits, List} from "./list.js";
import {overrideKey} from "./override-form.js";

/** @typedef {import("./types.js").Denial} Denial */

const PAGE_SIZE = 5;
const USUAL_LIMIT = feed.denialLimit;
const SEARCH_LIMIT = 1000;

const filter = find("denial-filter", HTMLInputElement);
const mostDenied = new List(part("top"), PAGE_SIZE, (/** @type {Denial} */ denial) => denial.key_id, makeRow);
const recent = new List(part("recent"), PAGE_SIZE, runOf, makeRow);

/** @param {Denial} denial */
function runOf(denial) {
  return `${denial.key_id} ${denial.reason} ${denial.since}`;
}

/**
 * @param {Denial} denial
 * @param {import("./feed.js").Reading} reading
 */
function describe(denial, {status, overrides, rules}) {
  const override = overrides.get(denial.key_id);
  const details = [denial.rule, format.counted(denial.count, "time"),
    denial.reason && format.reason(denial.reason, denial.direct ? undefined : rules.get(denial.rule)),
    format.ago(denial.time, status.time)];
  return [
    element("div", "line", element("span", "key", format.key(denial.key)),
      denial.shadow && badge("shadow", "shadow"), denial.direct && badge("direct"),
      override && override.in_force && badge(format.effect(override), override.kind === "ban" ? "bad" : "info")),
    element("p", "hint", details.filter(Boolean).join(" · ")),
  ];
}

/**
 * Only a recent denial has a reason.
 * @param {Denial} denial
 */
function withReason(denial) {
  const runs = feed.reading ? feed.reading.denials.recent : [];
  return denial.reason ? denial : runs.find(run => run.key_id === denial.key_id) || denial;
}

/**
 * @param {Denial} first
 * @returns {import("./list.js").Row<Denial>}
 */
function makeRow(first) {
  let denial = first;
  const subject = `${format.key(first.key)} of rule ${first.rule}`;
  const text = element("div");
  const actions = element("div", "actions", button("Explain", subject, () => explainKey(denial)),
    button("Override", subject, () => overrideKey(withReason(denial)), "tinted"));
  return {
    node: element("li", "row", text, actions),
    update(latest) {
      denial = latest;
      actions.hidden = !denial.direct && !policy().has(denial.rule);
      if (feed.reading) fill(text, ...describe(denial, feed.reading));
    },
  };
}

/** @param {import("./feed.js").Reading} reading */
export function drawDenials({denials, status}) {
  /** @param {Denial} denial */
  const wanted = denial => fits(filter, [denial.key, denial.rule]);
  const idle = Object.values(status.checks).every(count => count === 0);
  const nothing = filter.value.trim() ? "No denial fits. If a key is secret, try Explain with all of it." :
    idle ? "No checks have arrived yet." : "Nothing has been denied lately.";
  // A shadow rule hurts nobody, so its keys come after those that are really denied.
  mostDenied.show(denials.top.filter(wanted).sort((a, b) => Number(a.shadow) - Number(b.shadow)), nothing);
  recent.show(denials.recent.filter(wanted), nothing);
}

export function startDenials() {
  filter.addEventListener("input", () => {
    const before = feed.denialLimit;
    feed.denialLimit = filter.value ? SEARCH_LIMIT : USUAL_LIMIT;
    if (feed.denialLimit > before) refresh();
    feed.onChange();
  });
}
