/** @file The policy in force, with each rule's counts and chart. */

import {ApiError, call, messageOf} from "./api.js";
import {chart} from "./chart.js";
import {badge, element, fact, fill, find, part} from "./dom.js";
import {feed, policy, refresh} from "./feed.js";
import * as format from "./format.js";
import {ruleId} from "./history.js";
import {fits, List} from "./list.js";
import {toast} from "./toast.js";

/** @typedef {import("./types.js").Rule} Rule */
/** @typedef {import("./types.js").RuleStatus} RuleStatus */

const PATTERNS_SHOWN = 8;
const PATTERN_WORDS = new Map([["", "empty"], ["*", "not empty"]]);

const filter = find("rule-filter", HTMLInputElement);
const list = new List(part("rule-list"), 25, ruleId, makeRow);

/** @param {RuleStatus} status */
function ruleOf(status) {
  return status.direct ? undefined : policy().get(status.name);
}

/** @param {RuleStatus} status */
export function limitInForce(status) {
  const rule = ruleOf(status);
  return rule ? format.limit(status.current_count, rule) : "";
}

/** @param {RuleStatus} status */
export function ruleBadges(status) {
  const rule = ruleOf(status);
  return [status.direct && badge("direct"), rule && rule.shadow && badge("shadow", "shadow"),
    status.adaptive && badge("adaptive", status.current_count === status.count ? "info" : "warn")];
}

/** @param {import("./types.js").Condition} condition */
function conditionText(condition) {
  return Object.entries(condition).map(([name, patterns]) => {
    const shown = patterns.slice(0, PATTERNS_SHOWN).map(pattern => PATTERN_WORDS.get(pattern) || pattern);
    if (patterns.length > shown.length) shown.push(`${format.whole(patterns.length - shown.length)} more`);
    return `${name} is ${shown.join(" or ") || "nothing"}`;
  }).join(", and ");
}

/**
 * @param {import("./types.js").Terms} terms
 * @param {Rule} rule
 */
function termsText({limit, burst, cost, period, soft, weight}, rule) {
  return [format.limit(limit, {...rule, period: period || rule.period}), soft && "soft",
    burst && burst !== limit && `burst ${format.whole(burst)}`,
    cost !== undefined && `cost ${cost}`,
    weight !== undefined && `weight ${typeof weight === "string" ? `from ${weight}` : format.whole(weight)}`,
  ].filter(Boolean).join(", ");
}

/** @param {Rule} rule */
function blockText({block_for: first, block_lengths: lengths, forgive_after: forgiveAfter}) {
  return first && `blocks for ${(lengths || [first]).map(format.duration).join(" then ")}` +
    (forgiveAfter ? `, forgives after ${format.duration(forgiveAfter)}` : "");
}

/** @param {Rule} rule */
function optionsText(rule) {
  return [
    rule.durable && "durable",
    rule.timezone,
    rule.limit_from && `limit from ${rule.limit_from}`,
    rule.burst_from && `burst from ${rule.burst_from}`,
    rule.anchor && `anchored at ${rule.anchor}`,
    rule.history && `keeps ${format.counted(rule.history, "past window")}`,
    rule.notify_at && `events at ${rule.notify_at.map(format.percent).join(" and ")}`,
    rule.max_delay && `delays up to ${format.duration(rule.max_delay)}`,
    rule.degrade_at && `degrades at ${format.percent(rule.degrade_at)}`,
    blockText(rule),
    rule.hold_for && `holds a ${rule.reserve ? "reservation" : "slot"} for ${format.duration(rule.hold_for)}`,
    rule.sharing !== "exact" && rule.sharing && `sharing: ${rule.sharing}`,
    rule.on_store_error !== "local" && rule.on_store_error && `on store error: ${rule.on_store_error}`,
  ].filter(Boolean).join(", ");
}

/** @param {Rule} rule */
function adaptiveText(rule) {
  if (!rule.adaptive) return "";
  const {min, target_latency: target} = rule.adaptive;
  const range = `between ${format.limit(min, rule)} and ${format.limit(rule.limit, rule)}`;
  return target ? `${range}, for a latency under ${format.duration(target)}` : range;
}

/** @param {Rule} rule */
function ruleFacts(rule) {
  return [
    ...fact(rule.adaptive ? "At most" : "Limit", termsText(rule, rule)),
    ...fact("Adapts", adaptiveText(rule)),
    ...rule.tiers.flatMap((tier, i) =>
      fact(`Tier ${i + 1}`, `${termsText(tier, rule)} if ${conditionText(tier.match)}`)),
    ...fact("For each", rule.key.join(", ")),
    ...fact("Counts", rule.of && `different values of ${rule.of}`),
    ...fact("Shared", rule.fair_by && `fairly by ${rule.fair_by}`),
    ...fact("Applies if", rule.match && conditionText(rule.match)),
    ...fact("Except if", rule.except && conditionText(rule.except)),
    ...fact("Options", optionsText(rule)),
    ...fact("Message", rule.message),
  ];
}

/** @param {RuleStatus} status */
function countsText(status) {
  /** @type {[number | undefined, string][]} */
  const counts = [[status.allowed, "allowed"], [status.delayed, "delayed"],
    [status.degraded, "degraded"], [status.denied, "denied"], [status.shadow, "would deny"],
    [status.empty_keys, "with an empty key part"], [status.fallbacks, "by fallback"],
    [status.expired_tickets, `${status.expired_tickets === 1 ? "ticket" : "tickets"} came back late or twice`]];
  return counts.flatMap(([count, label]) => count ? `${format.whole(count)} ${label}` : []).join(", ");
}

/** @returns {import("./list.js").Row<RuleStatus>} */
function makeRow() {
  const [title, facts, traffic] = [element("div"), element("dl", "facts fixed"), element("div")];
  return {
    node: element("li", "row rule", title, facts, traffic),
    update(status) {
      const rule = ruleOf(status);
      fill(title, element("div", "line", element("h2", "", status.name), ...ruleBadges(status)),
        rule && element("p", "", limitInForce(status), status.adaptive && " now"),
        rule && element("p", "hint", rule.algorithm.replace("_", " ")));
      fill(facts, ...rule ? ruleFacts(rule) : fact("Limit", "Comes with each request"),
        ...fact("Since start", countsText(status) || "no checks"));
      fill(traffic, chart(feed.history.intervals, ruleId(status)));
    },
  };
}

/** @param {import("./feed.js").Reading} reading */
export function drawRules({status}) {
  list.show(status.rules.filter(rule => fits(filter, [rule.name])),
    status.rules.length ? "No rule has such a name." : "The policy has no rules, so nothing is limited.");
}

async function reload() {
  try {
    await call("POST", "reload");
    toast("good", "The policy is reloaded.");
  } catch (error) {
    // The banner lists the mistakes.
    const hasMistakes = error instanceof ApiError && error.status === 422;
    toast("bad", hasMistakes ? "The policy has mistakes, and was not loaded." : messageOf(error));
  }
  await refresh();
}

export function startRules() {
  filter.addEventListener("input", () => feed.onChange());
  part("reload").addEventListener("click", reload);
}
