/** @file Makes up a request from a denial, whose record holds the key and what else the rule read. */

/** @typedef {import("./types.js").Rule} Rule */
/** @typedef {{name: string, value: string, source: "key" | "denial" | "shortened" | "rule"}} Sampled */

/**
 * Undoes the backslashes with which the server writes quotes and unprintable characters.
 * @param {string} text
 */
function unescaped(text) {
  /** @type {Record<string, string>} */
  const letters = {n: "\n", r: "\r", t: "\t"};
  return text.replace(/\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|.)/g, (_, code) =>
    code.length > 1 ? String.fromCodePoint(parseInt(code.slice(1), 16)) : letters[code] || code);
}

/**
 * Splits "user=ann ip=203.0.113.7". A value may hold anything, so this can be wrong: compare the
 * key id that explaining gives.
 * @param {string[]} names
 * @param {string} text
 * @returns {Sampled[]}
 */
export function keyParts(names, text) {
  let rest = text;
  return names.map((name, i) => {
    if (!rest.startsWith(`${name}=`)) return {name, value: "", source: "shortened"};
    const end = i + 1 < names.length ? rest.indexOf(` ${names[i + 1]}=`) : -1;
    const value = unescaped(rest.slice(name.length + 1, end < 0 ? undefined : end));
    rest = end < 0 ? "" : rest.slice(end + 1);
    return {name, value, source: /\.\.\.[0-9a-f]{0,6}$/.test(value) ? "shortened" : "key"};
  });
}

/**
 * The named values of a direct limit's key, whose names only its text tells.
 * @param {string} text
 */
export function directKeyParts(text) {
  return keyParts([...text.matchAll(/(?:^| )([^ =]+)=/g)].map(found => found[1]), text);
}

/**
 * A value that the pattern fits.
 * @param {string} name
 * @param {string} pattern
 */
function example(name, pattern) {
  return name === "ip" && pattern.includes("/") ? pattern.split("/")[0] : pattern;
}

/**
 * The attributes that make the rule apply.
 * @param {Rule} rule
 * @returns {Sampled[]}
 */
export function neededBy(rule) {
  const needed = Object.entries(rule.match || {}).map(
    ([name, patterns]) => [name, example(name, patterns[0] || "")]);
  if (typeof rule.cost === "string") needed.push([rule.cost, "1"]);
  return needed.map(([name, value]) => ({name, value, source: "rule"}));
}

/**
 * The key's attributes, and then the others that the rule read. For a secret that only has to match,
 * the rule's own pattern will do.
 * @param {Rule} rule
 * @param {import("./types.js").Denial} denial
 */
export function sampleRequest(rule, {key, request}) {
  // In a key an IPv6 address stands for its network, which a request names by any address in it.
  const sampled = new Map(keyParts(rule.key, key).map(
    it => [it.name, it.source === "key" ? {...it, value: example(it.name, it.value)} : it]));
  const hasOneLimit = !rule.tiers.length && !rule.limit_from && !rule.burst_from && !rule.anchor &&
    !rule.except && !rule.fair_by && !rule.of;
  for (const {name, value, is_whole: isWhole} of request.attributes) {
    const standIn = hasOneLimit && neededBy(rule).find(it => it.name === name && !it.value.includes("..."));
    if (isWhole) sampled.set(name, {name, value: unescaped(value), source: "denial"});
    else if (!sampled.has(name)) sampled.set(name, standIn || {name, value, source: "shortened"});
  }
  return [...sampled.values()];
}
