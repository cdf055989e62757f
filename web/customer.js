/** @file One row of a table: its columns, and its key's use under each rule that counts by it. */

import {call, pages} from "./api.js";
import {element, fact} from "./dom.js";
import {attributeFact, FALLBACK_NOTE} from "./explanation.js";
import {policy} from "./feed.js";
import * as format from "./format.js";
import {periodChart, useMeter} from "./periods.js";
import {neededBy} from "./sample-request.js";

/** @typedef {import("./types.js").Explanation} Explanation */
/** @typedef {import("./types.js").Rule} Rule */

const MOST_RULES = 20;

/**
 * @param {Record<string, string>} attributes
 * @returns {Promise<Explanation>}
 */
function explain(attributes) {
  return call("POST", "explain", {attributes});
}

/**
 * What the rule makes of the key, in a request that it applies to if one can be made up.
 * @param {Rule} rule
 * @param {Record<string, string>} key
 * @param {Explanation} plain Of the key alone
 */
async function findingOf(rule, key, plain) {
  const first = plain.rules.find(it => it.name === rule.name);
  if (!first || first.status !== "unmatched") return first;
  const needed = neededBy(rule).map(it => [it.name, it.value]);
  const second = (await explain({...Object.fromEntries(needed), ...key})).rules.find(it => it.name === rule.name);
  return second && second.key_id === first.key_id ? second : first;
}

/**
 * @param {Rule} rule
 * @param {string} value
 */
async function periodsOf(rule, value) {
  /** @type {import("./types.js").Period[]} */
  const periods = [];
  for await (const page of pages("usage", {rule: rule.name, at: "all", [`attribute.${rule.key[0]}`]: value}))
    periods.push(...page.usage);
  return periods;
}

/**
 * @param {Rule} rule
 * @param {string} value
 * @param {Explanation} plain
 */
async function ruleCard(rule, value, plain) {
  const found = await findingOf(rule, {[rule.key[0]]: value}, plain);
  const periods = rule.history ? await periodsOf(rule, value) : [];
  const present = periods.find(({start, end}) => start <= plain.time && plain.time < end);
  const live = found && found.use;
  const use = live && live.used !== null ? {used: live.used, limit: live.size} : present;
  const renews = live && live.window_end || present && present.end;
  const applies = found && found.status !== "unmatched";
  if (!applies && !periods.length) return null;
  return element("section", "card padded stack", element("h3", "", rule.name), element("dl", "facts fixed",
    ...fact("Limit", applies && found && found.limit),
    ...fact("Override", found && found.override && format.effect(found.override)),
    ...use ? fact("Used", format.useOf(use.used, use.limit), live && live.fell_back && FALLBACK_NOTE,
      useMeter(use)) : [],
    ...fact("Renews", renews ? `${format.moment(renews)}, in ${format.span(renews - plain.time)}` : null)),
  periods.length > 0 && periodChart(periods));
}

/**
 * A secret key is not known whole, so it has none of these.
 * @param {import("./types.js").Table} table
 * @param {string} key
 */
export async function planParts({by, secret}, key) {
  if (!by || secret) return [];
  const plain = await explain({[by]: key});
  const found = plain.attributes.filter(it => it.by === by && it.value);
  const rules = [...policy().values()].filter(rule => rule.key.length === 1 && rule.key[0] === by)
    .sort((a, b) => (b.history || 0) - (a.history || 0));
  const cards = await Promise.all(rules.slice(0, MOST_RULES).map(rule => ruleCard(rule, key, plain)));
  return [...cards, found.length > 0 && element("section", "card padded stack tight",
    element("h3", "", "As the policy sees it"), element("dl", "facts", ...found.flatMap(attributeFact)))];
}
