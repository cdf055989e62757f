/** @file Which of the overrides that the page knows holds for a key. */

import {feed} from "./feed.js";
import {networkOf} from "./networks.js";
import {keyParts} from "./sample-request.js";

/** @typedef {import("./types.js").Override} Override */

/**
 * Higher for the override that comes first, and 0 if it does not hold the key.
 * @param {string[]} names
 * @param {Override} override Of a network
 * @param {string} key
 */
function closeness(names, override, key) {
  const [wide, narrow] = [keyParts(names, override.key), keyParts(names, key)];
  const place = names.indexOf("ip");
  const network = place < 0 ? "" : networkOf(wide[place].value);
  const others = wide.filter((_, i) => i !== place);
  const isForAny = others.every(({value}) => value === "*");
  const holds = network && networkOf(narrow[place].value).startsWith(network) &&
    (isForAny || wide.every(({value}, i) => i === place || value === narrow[i].value));
  return holds ? 2 * network.length + Number(!isForAny) : 0;
}

/**
 * The key's own, or else that of the smallest network that holds it.
 * @param {{rule: string, key: string, key_id: ?string, direct: boolean}} target
 */
export function overrideFor({rule, key, key_id, direct}) {
  if (!feed.reading) return undefined;
  const {overrides, rules} = feed.reading;
  const own = overrides.get(key_id || "");
  const written = direct ? undefined : rules.get(rule);
  if (own && own.in_force) return own;
  const [closest] = [...overrides.values()].filter(it => it.network && it.in_force && it.rule === rule)
    .map(override => ({override, rank: written ? closeness(written.key, override, key) : 0}))
    .filter(({rank}) => rank > 0).sort((a, b) => b.rank - a.rank);
  return closest ? closest.override : undefined;
}
