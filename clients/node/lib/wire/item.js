'use strict';

/* From a call's arguments to its item in a batch. */

const { randomUUID } = require('node:crypto');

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
  if (typeof attributes !== 'object' || attributes === null || Symbol.iterator in attributes) {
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

/** @param {Item} item */
function counts(item) {
  return COUNTING_OPS.includes(item.op ?? 'check');
}

/** @param {string} json An item */
function withIdempotencyKey(json) {
  return `{"idempotency_key":"${randomUUID()}",${json.slice(1)}`;
}

module.exports = { counts, readAttributes, settlement, withIdempotencyKey };
