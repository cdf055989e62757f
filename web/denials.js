/** @file The most denied keys and the recent denials, each a step from its cause and its cure. */

import {badge, button, element, fill, find, part} from "./dom.js";
import {explainKey} from "./explain.js";
import {feed, policy, refresh} from "./feed.js";
import * as format from "./format.js";
import {overrideFor} from "./key-overrides.js";
import {fits, List} from "./list.js";
import {overrideKey} from "./override-form.js";

/** @typedef {import("./types.js").Denial} Denial */

const PAGE_SIZE = 5;
const USUAL_LIMIT = feed.denialLimit;
const HIGHEST_LIMIT = 1000;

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
function describe(denial, {status, rules}) {
  const override = overrideFor(denial);
  const details = [denial.rule, format.counted(denial.count, "time"),
    denial.reason && format.reason(denial.reason, denial.direct ? undefined : rules.get(denial.rule)),
    format.ago(denial.time, status.time)];
  return [
    element("div", "line", element("span", "key", format.key(denial.key)),
      denial.shadow && badge("shadow", "shadow"), denial.direct && badge("direct"),
      override && badge(format.effect(override) + (override.network ? " by its network" : ""),
        override.kind === "ban" ? "bad" : "info")),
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
  const isSearch = Boolean(filter.value.trim());
  const mayFetchMore = feed.denialLimit < HIGHEST_LIMIT;
  // A shadow rule hurts nobody, so its keys come after those that are really denied.
  mostDenied.show(denials.top.filter(wanted).sort((a, b) => Number(a.shadow) - Number(b.shadow)), nothing,
    isSearch ? undefined : denials.top_count, mayFetchMore);
  recent.show(denials.recent.filter(wanted), nothing, isSearch ? undefined : denials.recent_count, mayFetchMore);
  fill(part("denial-note"), isSearch && denials.top_count > HIGHEST_LIMIT &&
    `The search covers the ${format.whole(HIGHEST_LIMIT)} most denied of ${format.whole(denials.top_count)} keys. ` +
    "Explain finds any key's denials.");
}

/** Asks for enough to fill the lists once they have grown again, or for all that can be searched. */
function adjustLimit() {
  const before = feed.denialLimit;
  const enough = Math.max(USUAL_LIMIT, 2 * mostDenied.size, 2 * recent.size);
  feed.denialLimit = filter.value ? HIGHEST_LIMIT : Math.min(enough, HIGHEST_LIMIT);
  if (feed.denialLimit > before) refresh();
}

export function startDenials() {
  mostDenied.onGrow = recent.onGrow = adjustLimit;
  filter.addEventListener("input", () => {
    adjustLimit();
    feed.onChange();
  });
}
