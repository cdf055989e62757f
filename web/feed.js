/** @file Polls the server, and keeps what it last said for the views. */

import {ApiError, call} from "./api.js";
import {RateHistory} from "./history.js";

/**
 * @typedef {object} Reading
 * @property {import("./types.js").Status} status
 * @property {import("./types.js").Denials} denials
 * @property {?import("./types.js").Shares} shares Null if no rule has `fair_by`
 * @property {Map<string, import("./types.js").Override>} overrides By key id: the newest, and those of `page`
 * @property {import("./types.js").OverridePage} page The one that the list of overrides is at
 * @property {Map<string, import("./types.js").Rule>} rules By name, in the policy's order
 */

const PAUSE_MS = 1000;
const PAUSE_PER_RULE_MS = 0.5;

export const feed = {
  /** @type {?Reading} The last whole reading, which outlives a failure */
  reading: null,
  /** @type {?ApiError} Why the last poll failed */
  failure: null,
  history: new RateHistory(),
  paused: false,
  denialLimit: 50,
  /** @type {string[]} The cursor of each page of overrides after the first, up to the one shown */
  overrideCursors: [],
  onChange: () => {},
};

let timer = 0;
let latestPoll = 0;

/** @param {import("./types.js").Status} status */
function policyVersion({started, reload}) {
  return `${started} ${reload.hash} ${reload.successes}`;
}

/** @param {import("./types.js").Status} status */
async function readRules(status) {
  const last = feed.reading;
  if (last && policyVersion(last.status) === policyVersion(status)) return last.rules;
  /** @type {{rules: import("./types.js").Rule[]}} */
  const {rules} = await call("GET", "limits");
  return new Map(rules.map(rule => [rule.name, rule]));
}

async function readOverrides() {
  const [cursor] = feed.overrideCursors.slice(-1);
  /** @type {import("./types.js").OverridePage} */
  const newest = await call("GET", "overrides");
  /** @type {import("./types.js").OverridePage} */
  const page = cursor ? await call("GET", `overrides?cursor=${encodeURIComponent(cursor)}`) : newest;
  return {page, overrides: new Map([...newest.overrides, ...page.overrides].map(it => [it.id, it]))};
}

/** @returns {Promise<Reading>} */
async function read() {
  const status = await call("GET", "status");
  const [denials, {overrides, page}, rules] = await Promise.all(
    [call("GET", `denials?limit=${feed.denialLimit}`), readOverrides(), readRules(status)]);
  const shares = [...rules.values()].some(rule => rule.fair_by) ? await call("GET", "shares") : null;
  return {status, denials, shares, overrides, page, rules};
}

/** Polls now, and again after a pause unless the token is refused. A later call overtakes this. */
export async function refresh() {
  clearTimeout(timer);
  const poll = ++latestPoll;
  const outcome = await read().catch(error => error instanceof ApiError ? error :
    new ApiError(0, "The answer was not from Ration's admin API."));
  if (poll === latestPoll) accept(outcome);
}

/** @param {Reading | ApiError} outcome */
function accept(outcome) {
  feed.failure = outcome instanceof ApiError ? outcome : null;
  if (!(outcome instanceof ApiError)) {
    feed.reading = outcome;
    feed.history.add(outcome.status);
  }
  const ruleCount = feed.reading ? feed.reading.status.rules.length : 0;
  if (!feed.paused && !needsToken())
    timer = setTimeout(refresh, PAUSE_MS + PAUSE_PER_RULE_MS * ruleCount);
  feed.onChange();
}

export function needsToken() {
  return feed.failure !== null && feed.failure.status === 401;
}

/** The policy's rules by name. */
export function policy() {
  return feed.reading ? feed.reading.rules : /** @type {Reading["rules"]} */ (new Map());
}
