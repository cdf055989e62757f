/** @file Makes up a request from a denial, whose record holds the key but no other attribute. */

/** @typedef {import("./types.js").Rule} Rule */
/** @typedef {{name: string, value: string, source: "key" | "shortened" | "rule" | "unrecorded"}} Sampled */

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
function keyParts(names, text) {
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
 * The key's attributes, and then those that the rule needs in order to apply, and last its tenant or
 * the attribute whose values it counts, which only the user knows.
 * @param {Rule} rule
 * @param {string} keyText
 */
export function sampleRequest(rule, keyText) {
  const sampled = keyParts(rule.key, keyText);
  const needed = Object.entries(rule.match || {}).map(
    ([name, patterns]) => [name, example(name, patterns[0] || "")]);
  if (typeof rule.cost === "string") needed.push([rule.cost, "1"]);
  for (const [name, value] of needed) {
    if (!sampled.some(it => it.name === name)) sampled.push({name, value, source: "rule"});
  }
  const apart = rule.fair_by || rule.of;
  if (apart && !sampled.some(it => it.name === apart)) sampled.push({name: apart, value: "", source: "unrecorded"});
  // In a key an IPv6 address stands for its network, which a request names by any address in it.
  return sampled.map(it => it.source === "key" ? {...it, value: example(it.name, it.value)} : it);
}
