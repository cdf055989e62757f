/** @file Numbers, times and limits as words. */

const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});
const DAY = new Intl.DateTimeFormat(undefined, {dateStyle: "medium"});
const TIME = new Intl.DateTimeFormat(undefined, {timeStyle: "medium"});
const MOMENT = new Intl.DateTimeFormat(undefined, {dateStyle: "medium", timeStyle: "long"});

/** @type {[string, number][]} */
const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

/** @param {number} value */
export function whole(value) {
  return WHOLE.format(value);
}

/** @param {number} value */
export function short(value) {
  return SHORT.format(Math.round(value * 10) / 10);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function percent(share) {
  return `${Number((100 * share).toFixed(4))}%`;
}

/** @param {number} share */
export function roughPercent(share) {
  return share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

/**
 * @param {number} used
 * @param {?number} limit
 */
export function useOf(used, limit) {
  if (limit === null) return `${whole(used)}, with no limit`;
  return `${whole(used)} of ${whole(limit)}${used > limit ? `, ${whole(used - limit)} over` : ""}`;
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
function spanWords(seconds) {
  if (seconds < 1) return `${Math.max(Math.ceil(seconds * 1000), 0)} ms`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  const hours = Math.round(minutes / 60);
  if (hours < 24) return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
  return `${Math.floor(hours / 24)} d${hours % 24 ? ` ${hours % 24} h` : ""}`;
}

/**
 * Rounded to its two largest units, or to one below an hour: "5 min", "2 h 10 min".
 * @param {number} seconds
 */
export function span(seconds) {
  return spanWords(seconds).replace(/ /g, "\u00a0");
}

/**
 * @param {number} time
 * @param {number} now By the server's clock, as `time` is
 */
export function ago(time, now) {
  return now - time < 2 ? "just now" : `${span(now - time)} ago`;
}

/** @param {number} time */
export function moment(time) {
  return MOMENT.format(time * 1000);
}

/** @param {number} time */
export function timeOfDay(time) {
  return TIME.format(time * 1000);
}

/** @param {number} time */
export function day(time) {
  return DAY.format(time * 1000);
}

/**
 * Exact, and as a policy would write it: "15min".
 * @param {number} seconds
 */
export function duration(seconds) {
  const unit = UNITS.find(([, size]) => seconds % size === 0);
  return unit ? `${seconds / unit[1]}${unit[0]}` : `${Math.round(seconds * 1e6) / 1e3}ms`;
}

/**
 * What follows the count in a limit of this rule: "/min", or nothing for slots.
 * @param {import("./types.js").Rule} rule
 */
export function period(rule) {
  if (!rule.period) return "";
  // With fixed_window one "day" follows the calendar, and "24h" does not.
  if (rule.period === 86400 && !rule.calendar) return rule.algorithm === "fixed_window" ? "/24h" : "/day";
  return `/${rule.calendar || duration(rule.period).replace(/^1(?=[a-z])/, "")}`;
}

/**
 * @param {?number} count
 * @param {import("./types.js").Rule} rule
 */
export function limit(count, rule) {
  return count === null ? "unlimited" : whole(count) + (period(rule) || " at once");
}

/** @param {string} text */
export function key(text) {
  return text || "(all requests)";
}

/** @param {import("./types.js").Override} override */
export function effect(override) {
  if (override.kind === "limit") return `limit ${override.limit}`;
  return override.kind === "ban" ? "banned" : "exempt";
}

/**
 * @param {string} name A denial's `reason`
 * @param {import("./types.js").Rule} [rule] None for a direct limit
 */
export function reason(name, rule) {
  if (name === "limit" && rule && rule.fair_by) return "over the limit or the tenant's share";
  if (name === "limit" && rule && rule.of) return `too many values of ${rule.of}`;
  /** @type {Record<string, string>} */
  const words = {
    limit: "over the limit", blocked: "blocked", paused: "paused", capacity: "memory is full",
    store: "store is down",
  };
  return words[name] || name;
}
