/** @file An explanation: the verdict, then the rules with those that deny first. */

import {badge, banner, button, element, fact, meter} from "./dom.js";
import {policy} from "./feed.js";
import * as format from "./format.js";
import {List} from "./list.js";
import {overrideKey} from "./override-form.js";

/** @typedef {import("./types.js").Explanation} Explanation */
/** @typedef {import("./types.js").ExplainedRule} ExplainedRule */

export const FALLBACK_NOTE = " (this node's fallback, as the store is down)";

/** @type {Record<string, [string, string]>} The words and tone of each status, in the order shown */
const STATUSES = {
  denies: ["denies", "bad"], exempt: ["exempt", "info"], allows: ["allows", "good"],
  unlimited: ["unlimited", "plain"], unmatched: ["does not apply", "plain"],
};

/**
 * A key that runs at its limit is allowed at one moment and denied at the next.
 * @param {ExplainedRule} rule
 */
function deniedLately({status, shadow, denials, override}) {
  return status === "allows" && !shadow && denials.some(({time}) => !override || time > override.created);
}

/** @param {Explanation} explanation */
function verdict({decision, rules, time}) {
  const when = element("p", "hint", `As of ${format.moment(time)}`);
  if (!decision.allowed) {
    return banner("bad", `Denied by ${decision.denied_by.join(", ")}`,
      element("p", "", `The client is told: ${decision.message}`), when);
  }
  const title = "Allowed" + (decision.delay ? ` after a delay of ${format.span(decision.delay)}` : "") +
    (decision.degraded ? ", but degraded" : "");
  const lately = rules.filter(deniedLately).map(rule => rule.name).join(", ");
  if (lately) return banner("warn", `${title} at this moment; denied lately by ${lately}`, when);
  return banner(decision.delay || decision.degraded ? "warn" : "good", title, when);
}

/** @param {Explanation} explanation */
function fallbackBanners({decision, rules}) {
  const names = rules.filter(({use}) => use && use.fell_back).map(rule => rule.name).join(", ");
  return decision.fell_back ? [banner("warn", "These are a fallback's numbers", element("p", "",
    `The store gave no answer, so on_store_error decided${names && ` for ${names}`}. ` +
    "This is what this node does now, and not the use that all nodes share."))] : [];
}

/**
 * @param {import("./types.js").Use} use
 * @param {import("./types.js").Rule} [rule] None for a direct limit
 */
function useFacts({size, used, cost, reason, retry_after: wait, reset_after: reset, fell_back: fellBack}, rule) {
  const isEstimate = rule && rule.fair_by && reason === "limit";
  const outlook = wait === null ? `a cost of ${format.whole(cost)} cannot pass` :
    `${isEstimate ? "may pass in about" : "passes in"} ${format.span(wait)}`;
  return [
    ...used === null ? [] : fact("Used", `${format.whole(used)} of ${format.whole(size)}`,
      rule && rule.of && ` values of ${rule.of}`, rule && rule.fair_by && " by all tenants",
      reset > 0 && `, all free again in ${format.span(reset)}`, fellBack && FALLBACK_NOTE,
      meter(size ? used / size : 1, reason ? "bad" : "info")),
    ...fact("Cause", reason && `${format.reason(reason, rule)}; ${outlook}`),
  ];
}

/**
 * @param {ExplainedRule} rule
 * @param {Explanation} explanation
 */
function ruleFacts({name, key, limit, tier, use, override, why, denials}, {time: now, direct}) {
  const written = direct ? undefined : policy().get(name);
  /** @param {string} text */
  const line = text => element("p", "", text);
  return [
    ...fact("Key", key !== null && element("span", "key", format.key(key))),
    ...fact("Limit", limit, tier !== null && ` (tier ${tier})`),
    ...use ? useFacts(use, written) : [],
    ...fact("Override", override && `${format.effect(override)} for another ${format.span(override.expires - now)}`,
      override && override.network && `, set on ${override.key}`,
      override && !override.in_force && ", not in force",
      override && override.note && `: ${override.note}`),
    ...fact("Why", ...why.map(line)),
    ...fact("Denied", ...denials.map(({count, reason, time}) => line(
      `${format.counted(count, "time")}, ${format.reason(reason || "limit", written)}, ${format.ago(time, now)}`))),
  ];
}

/** @param {ExplainedRule} rule */
function statusWords(rule) {
  if (rule.shadow && rule.status === "denies") return ["would deny", "shadow"];
  return deniedLately(rule) ? ["denied lately", "warn"] : STATUSES[rule.status];
}

/**
 * @param {ExplainedRule} rule
 * @param {Explanation} explanation
 * @param {() => void} onOverride
 */
function ruleRow(rule, explanation, onOverride) {
  const {direct} = explanation;
  const {name, key_id, use} = rule;
  const target = {rule: name, key: rule.key || "", key_id, direct, reason: use && use.reason};
  const [words, tone] = statusWords(rule);
  return element("li", "row", element("div", "stack tight",
    element("div", "heading", element("div", "line", element("h2", "", name), badge(words, tone)),
      key_id && button("Override", `${format.key(target.key)} of rule ${name}`,
        () => overrideKey(target, onOverride), tone === "bad" || tone === "warn" ? "primary" : "tinted")),
    element("dl", "facts fixed", ...ruleFacts(rule, explanation))));
}

/**
 * @param {ExplainedRule[]} rules
 * @param {Explanation} explanation
 * @param {() => void} onOverride
 */
function ruleList(rules, explanation, onOverride) {
  const parent = element("div");
  /** @type {List<ExplainedRule>} */
  const list = new List(parent, 25, rule => rule.name,
    rule => ({node: ruleRow(rule, explanation, onOverride), update() {}}));
  list.show(rules, "No rule applies to this request.");
  return parent;
}

/** @param {Explanation["attributes"][0]} attribute */
export function attributeFact({name, value, source, by}) {
  /** @type {Record<string, string>} */
  const origins = {
    default: "the default", lookup: `looked up by ${by}`, table: `from a table, by ${by}`,
    geoip: `the country of ${by}`, missing: "not given", unused: "no rule reads it",
  };
  return fact(name, element("div", "line", value && element("span", "key", value),
    element("span", "hint", origins[source])));
}

/**
 * @param {Explanation} explanation
 * @param {() => void} onOverride Called once an override is saved
 */
export function explanationParts(explanation, onOverride) {
  const {rules, attributes} = explanation;
  const order = Object.keys(STATUSES);
  /** @param {ExplainedRule} rule */
  const matters = rule => rule.status !== "unmatched" ||
    Boolean(rule.key && (rule.denials.length || rule.override));
  const main = rules.filter(matters).sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status) ||
    Number(deniedLately(b)) - Number(deniedLately(a)) || Number(a.shadow) - Number(b.shadow));
  const others = rules.filter(rule => !matters(rule));
  /** @type {HTMLElement[]} */
  const parts = [...fallbackBanners(explanation), verdict(explanation),
    element("div", "card", ruleList(main, explanation, onOverride))];
  if (attributes.length) {
    parts.push(element("section", "card padded stack tight", element("h2", "", "As the policy sees it"),
      element("dl", "facts", ...attributes.flatMap(attributeFact))));
  }
  if (others.length) {
    parts.push(element("details", "card",
      element("summary", "", `Not applied: ${format.counted(others.length, "rule")}`),
      ruleList(others, explanation, onOverride)));
  }
  return parts;
}
