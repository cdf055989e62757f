'use strict';

/* One outbound call: wait, run, pass a pause on, settle. */

const { RationDenied } = require('../errors.js');
const { sleep } = require('./sleep.js');
const { Ticket } = require('./ticket.js');
const { retryAfterOf } = require('./vendor.js');
const { waitUntilAllowed } = require('./wait.js');

/**
 * @typedef {import('../../types').Decision} Decision
 * @typedef {import('../service.js').Service} Service
 * @typedef {import('../wire/item.js').Item} Item
 */

/**
 * Waits out the delay. If the work is not going to start, its estimate is given back.
 * @param {Ticket} ticket
 * @param {Decision} decision
 * @param {number} endMs
 * @param {AbortSignal} [signal]
 */
async function waitOutDelay(ticket, decision, endMs, signal) {
  const delayMs = decision.delay * 1000;
  try {
    if (delayMs && performance.now() + delayMs > endMs) {
      throw new RationDenied(`the delay of ${decision.delay} s is longer than maxWait allows`, decision);
    }
    await sleep(delayMs, signal);
  } catch (error) {
    await ticket.cancel();
    throw error;
  }
}

/**
 * A failure is only logged, as it must not take the place of the vendor's answer.
 * @param {Service} service
 * @param {Item} item
 * @param {string | number | null | undefined} duration
 * @param {readonly string[]} rules
 */
async function pause(service, { attributes }, duration, rules) {
  if (!duration || !rules.length) return;
  const item = { op: 'pause', attributes, rules, duration };
  await service.ask(item).catch((error) => service.warn('pause', `could not pause: ${error.message}`));
}

/**
 * @template T
 * @param {Service} service
 * @param {Item} item The check
 * @param {import('../../types').TurnOptions} options
 * @param {(turn: import('../../types').Turn) => T} work
 * @returns {Promise<Awaited<T>>}
 */
async function takeTurn(service, item, { maxWait = Infinity, signal }, work) {
  if (typeof work !== 'function') throw new TypeError('the last argument of turn must be a function');
  if (!(maxWait >= 0)) throw new TypeError('maxWait must be a number of milliseconds, from 0 up');
  const endMs = performance.now() + maxWait;
  const decision = await waitUntilAllowed(service, item, endMs, signal);
  const ticket = new Ticket(service, decision);
  /** @type {Promise<void>[]} */
  const pauses = [];
  /** @type {import('../../types').Turn} */
  const turn = {
    decision,
    settle: (used) => ticket.settle(used),
    pause(duration, rules = decision.rules.map((rule) => rule.name)) {
      pauses.push(pause(service, item, duration, rules));
    },
  };
  try {
    await waitOutDelay(ticket, decision, endMs, signal);
    const result = await work(turn);
    turn.pause(retryAfterOf(result));
    return result;
  } catch (error) {
    turn.pause(retryAfterOf(error));
    throw error;
  } finally {
    // The pause goes first, so that nobody gets in on what the ticket frees.
    await Promise.all(pauses);
    await ticket.end();
  }
}

module.exports = { takeTurn };
