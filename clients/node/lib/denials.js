'use strict';

/*
 * Recent denials, which stand in for the server while it cannot be reached.
 *
 * The server says on which attributes a denial depends. A denial is kept under their values and the
 * call's `rules`, so it also fits a request that differs in any other attribute.
 */

const { createHash } = require('node:crypto');
const { readDecision } = require('./decision.js');

const MAX_KEYS = 10_000;
const MAX_KEY_LENGTH = 256;
const MAX_COSTS_A_KEY = 4;

/**
 * @typedef {import('./wire/item.js').Item} Item
 * @typedef {{ cost: number, untilMs: number, answer: any }} Denial
 * @typedef {{ id: string, names: string[], keyCount: number }} Shape A list of attributes
 */

/**
 * @param {Shape} shape
 * @param {Item} item
 */
function keyOf(shape, { attributes = {}, rules }) {
  const values = shape.names.map((name) => attributes[name] || '');
  const key = shape.id + JSON.stringify([values, rules]);
  return key.length <= MAX_KEY_LENGTH ? key : createHash('sha256').update(key).digest('base64');
}

/**
 * @param {Denial} denial
 * @param {number} nowMs
 * @returns {import('../types').Decision}
 */
function decisionAt({ answer, untilMs }, nowMs) {
  const retryAfter = untilMs === Infinity ? null : (untilMs - nowMs) / 1000;
  /** @type {Record<string, string>} */
  const headers = retryAfter === null ? {} : { 'Retry-After': String(Math.ceil(retryAfter)) };
  // From this, a turn knows that it waits for a slot, which may come free much sooner.
  const policy = answer.headers?.['RateLimit-Policy'];
  if (policy) headers['RateLimit-Policy'] = policy;
  return { ...readDecision(answer), retryAfter, headers, remembered: true };
}

class Denials {
  /** @type {Map<string, { shape: Shape, denials: Denial[] }>} The least recently denied is first. */
  #keys = new Map();
  /** @type {Map<string, Shape>} */
  #shapes = new Map();

  /**
   * Takes in the server's answer to a check.
   * @param {Item} item
   * @param {any} answer
   */
  note(item, answer) {
    if (answer.allowed) this.#forget(item);
    else if (answer.denied_on) this.#remember(item, answer);
  }

  /**
   * The longest of the denials that still hold for the check.
   * @param {Item} item
   */
  recall(item) {
    const nowMs = performance.now();
    const [longest] = [...this.#shapes.values()]
      .flatMap((shape) => this.#keys.get(keyOf(shape, item))?.denials ?? [])
      .filter((denial) => denial.untilMs > nowMs && denial.cost <= (item.cost ?? 1))
      .sort((one, other) => other.untilMs - one.untilMs);
    return longest && decisionAt(longest, nowMs);
  }

  /**
   * @param {Item} item
   * @param {any} answer
   */
  #remember(item, answer) {
    const id = JSON.stringify(answer.denied_on);
    const shape = this.#shapes.get(id) ?? { id, names: answer.denied_on, keyCount: 0 };
    const key = keyOf(shape, item);
    const cost = item.cost ?? 1;
    const untilMs = performance.now() + (answer.retry_after ?? Infinity) * 1000;
    const others = this.#remove(key).filter((denial) => denial.cost !== cost);
    const denials = [...others, { cost, untilMs, answer }].sort((one, other) => one.cost - other.cost);
    this.#keys.set(key, { shape, denials: denials.slice(0, MAX_COSTS_A_KEY) });
    this.#shapes.set(id, shape);
    shape.keyCount++;
    if (this.#keys.size > MAX_KEYS) this.#makeRoom();
  }

  /**
   * The server has allowed this, as after a reset, so what would have denied it is out of date.
   * @param {Item} item
   */
  #forget(item) {
    if (!this.#keys.size) return;
    for (const shape of this.#shapes.values()) {
      const key = keyOf(shape, item);
      const entry = this.#keys.get(key);
      if (!entry) continue;
      entry.denials = entry.denials.filter((denial) => denial.cost > (item.cost ?? 1));
      if (!entry.denials.length) this.#remove(key);
    }
  }

  /** Drops what has run out, and then the oldest. It makes room for many, so that it runs seldom. */
  #makeRoom() {
    const nowMs = performance.now();
    for (const [key, { denials }] of this.#keys) {
      if (denials.every((denial) => denial.untilMs <= nowMs)) this.#remove(key);
    }
    for (const key of this.#keys.keys()) {
      if (this.#keys.size <= MAX_KEYS * 0.9) break;
      this.#remove(key);
    }
  }

  /** @param {string} key */
  #remove(key) {
    const entry = this.#keys.get(key);
    this.#keys.delete(key);
    if (entry && --entry.shape.keyCount === 0) this.#shapes.delete(entry.shape.id);
    return entry?.denials ?? [];
  }
}

module.exports = { Denials };
