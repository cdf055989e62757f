'use strict';

/* From a call's arguments to its item in a batch. */

const { randomUUID } = require('node:crypto');
const { RationError } = require('../errors.js');

/* These would count twice if they were sent twice. */
const COUNTING_OPS = ['check', 'charge', 'refund'];
const ATTRIBUTE_TYPES = ['number', 'bigint', 'boolean'];

/**
 * @typedef {object} Item
 * @property {string} [op] The default is check.
 * @property {Record<string, string>} [attributes]
 * @property {number} [cost]
 * @property {readonly string[]} [rules]
 * @property {string} [ticket]
 */

/**
 * A copy in which every value is a text that JSON can carry.
 * @param {import('../../types').Attributes} attributes
 */
function readAttributes(attributes) {
  if (typeof attributes !== 'object' || attributes === null
    || Symbol.iterator in attributes || attributes instanceof Promise) {
    throw new TypeError("the attributes must be an object, such as { key: 'ann' }");
  }
  /** @type {Record<string, string>} */
  const texts = {};
  for (const name of Object.keys(attributes)) {
    const value = attributes[name];
    if (typeof value === 'string') texts[name] = value.toWellFormed();
    else if (ATTRIBUTE_TYPES.includes(typeof value)) texts[name] = String(value);
    else if (value !== undefined && value !== null) {
      throw new TypeError(`the attribute ${JSON.stringify(name)} must be a string, number or boolean`);
    }
  }
  return texts;
}

/**
 * @param {string} ticket
 * @param {import('../../types').TrueCost} used
 * @returns {Item}
 */
function settlement(ticket, used) {
  if (typeof used === 'number') return { op: 'settle', ticket, cost: used };
  if (used && typeof used === 'object') return { op: 'settle', ticket, attributes: readAttributes(used) };
  throw new TypeError('the true cost must be a number, or attributes such as { tokens: 1150 }');
}

/** @param {unknown} value */
function isPlain(value) {
  if (typeof value === 'string') return value.isWellFormed();
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return typeof value === 'boolean' || value === undefined;
}

/**
 * In an outage, any other would slip under the cost of a remembered denial.
 * @param {unknown} value
 */
function isCost(value) {
  return value === undefined || (typeof value === 'number' && value >= 0 && isPlain(value));
}

/**
 * The server refuses a whole batch for JSON that it cannot read, such as a huge number or deep nesting.
 * An end user may have chosen the cost or a name, so such a call must fail here, alone.
 * @param {Item} item
 * @returns {string | RationError}
 */
function encode(item) {
  for (const field in item) {
    const value = item[/** @type {keyof Item} */ (field)];
    if (field === 'attributes' || (field === 'cost' ? isCost(value) : isPlain(value))) continue;
    if (field === 'rules' && Array.isArray(value) && value.every(isPlain)) continue;
    return new RationError(400, `"${field}" is out of range or of the wrong type`);
  }
  const json = JSON.stringify(item);
  const names = json.includes('\\u') ? Object.keys(item.attributes ?? {}) : [];
  if (names.some((name) => name.includes('\0') || !isPlain(name))) {
    return new RationError(400, "an attribute's name must be valid text, with no NUL");
  }
  return json;
}

/** @param {Item} item */
function counts(item) {
  return COUNTING_OPS.includes(item.op ?? 'check');
}

/** @param {string} json An item */
function withIdempotencyKey(json) {
  return `{"idempotency_key":"${randomUUID()}",${json.slice(1)}`;
}

module.exports = { counts, encode, readAttributes, settlement, withIdempotencyKey };
