'use strict';

/** @param {any} rule */
function readRule(rule) {
  return {
    name: rule.name,
    limit: rule.limit,
    used: rule.used,
    remaining: rule.remaining,
    retryAfter: rule.retry_after,
    resetAfter: rule.reset_after,
  };
}

/** @param {any} part Of an answer, which may still be JSON */
function parsed(part) {
  return typeof part === 'string' ? JSON.parse(part) : part;
}

/** `rules` and `headers` are read on first use. They are own properties, so a copy has them too. */
class Decision {
  #answer;
  #rules = undefined;
  #headers = undefined;

  static #RULES = {
    enumerable: true,
    /** @this {Decision} */
    get() { return (this.#rules ??= parsed(this.#answer.rules).map(readRule)); },
  };

  static #HEADERS = {
    enumerable: true,
    /** @this {Decision} */
    get() { return (this.#headers ??= parsed(this.#answer.headers) ?? {}); },
  };

  /** @param {any} answer */
  constructor(answer) {
    this.#answer = answer;
    this.allowed = answer.allowed;
    this.status = answer.status ?? 200;
    this.remaining = answer.remaining;
    this.retryAfter = answer.retry_after;
    this.resetAfter = answer.reset_after;
    this.delay = answer.delay;
    this.degraded = answer.degraded;
    this.deniedBy = answer.denied_by;
    this.shadowDeniedBy = answer.shadow_denied_by;
    this.reason = answer.reason;
    this.message = answer.message;
    this.ticket = answer.ticket;
    this.fair = answer.fair === true;
    this.fellBack = answer.fell_back === true;
    this.uncounted = answer.uncounted === true;
    this.remembered = false;
    Object.defineProperty(this, 'rules', Decision.#RULES);
    Object.defineProperty(this, 'headers', Decision.#HEADERS);
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    return { ...this };
  }
}

/** @param {any} answer As the server words it */
function readDecision(answer) {
  return /** @type {Decision & import('../types').Decision} */ (new Decision(answer));
}

/** For a request that passes in an outage, so that its handler needs no second way. */
function uncountedYes() {
  return readDecision({
    allowed: true, uncounted: true, remaining: null, retry_after: 0, reset_after: 0, delay: 0, degraded: false,
    denied_by: [], shadow_denied_by: [], rules: [],
  });
}

module.exports = { readDecision, uncountedYes };
