'use strict';

/* Calls that travel in one request, under one deadline. */

const { RationError } = require('../errors.js');
const { Deadline } = require('./deadline.js');
const { counts, withIdempotencyKey } = require('./item.js');
const { ConnectionLost } = require('./transport.js');

const MAX_CALLS = 1000;
/* The server takes 1 MiB. The rest is for idempotency keys and commas. */
const MAX_BYTES = 960 * 1024;

/**
 * @typedef {object} Call
 * @property {string} json
 * @property {boolean} mayRepeat
 * @property {(answer: any) => void} resolve
 * @property {(error: unknown) => void} reject
 */

/** @param {Call[]} calls */
function makeRepeatable(calls) {
  for (const call of calls) {
    if (!call.mayRepeat) call.json = withIdempotencyKey(call.json);
    call.mayRepeat = true;
  }
}

class Batch {
  startMs = performance.now();
  wasAnswered = false;
  /** @type {string[]} Tickets that came after their callers had been told of a timeout */
  lateTickets = [];
  /** @type {Call[]} */
  #calls = [];
  #byteCount = 0;
  #transport;

  /**
   * @param {import('./transport.js').Transport} transport
   * @param {number} timeoutMs
   */
  constructor(transport, timeoutMs) {
    this.#transport = transport;
    this.deadline = new Deadline(timeoutMs);
  }

  get callCount() {
    return this.#calls.length;
  }

  /** @param {number} byteCount */
  hasRoomFor(byteCount) {
    return this.callCount < MAX_CALLS && this.#byteCount + byteCount <= MAX_BYTES;
  }

  /**
   * @param {import('./item.js').Item} item
   * @param {string} json
   * @param {number} byteCount
   * @returns {Promise<any>}
   */
  add(item, json, byteCount) {
    this.#byteCount += byteCount;
    return new Promise((resolve, reject) => {
      this.#calls.push({ json, mayRepeat: !counts(item), resolve, reject });
    });
  }

  /** Answers the calls. If it throws, the caller must `fail` those that are left. */
  async send() {
    await this.#deliver(this.#calls, true);
    this.deadline.cancel();
  }

  /** @param {unknown} error */
  fail(error) {
    for (const call of this.#calls) call.reject(error);
    if (!this.deadline.hasPassed) this.deadline.cancel();
  }

  /**
   * A call is sent again only if a kept connection breaks, and only if that cannot count it twice.
   * Keys take the server's memory, so they go only over a connection that may have gone stale.
   * @param {Call[]} calls
   * @param {boolean} mayRetry
   * @returns {Promise<void>}
   */
  async #deliver(calls, mayRetry) {
    const makeBody = (/** @type {boolean} */ mayBeStale) => {
      if (mayBeStale && mayRetry) makeRepeatable(calls);
      return `[${calls.map((call) => call.json).join()}]`;
    };
    try {
      this.#answer(calls, await this.#transport.sendBatch(makeBody, this.deadline));
    } catch (error) {
      if (this.deadline.hasPassed) throw error;
      if (error instanceof RationError) return this.fail(error);
      if (!(error instanceof ConnectionLost && mayRetry)) throw error;
      this.#transport.closeIdle();
      for (const call of calls) if (!call.mayRepeat) call.reject(error);
      const repeats = calls.filter((call) => call.mayRepeat);
      if (repeats.length) await this.#deliver(repeats, false);
    }
  }

  /**
   * @param {Call[]} calls
   * @param {any} answers
   */
  #answer(calls, answers) {
    if (!Array.isArray(answers) || answers.length !== calls.length) {
      throw new RationError(200, 'the server did not answer as Ration does; check the URL');
    }
    this.wasAnswered = true;
    calls.forEach((call, index) => {
      const answer = answers[index];
      if (typeof answer?.allowed !== 'boolean') call.reject(new RationError(answer?.status, answer?.detail));
      else if (!this.deadline.hasPassed) call.resolve(answer);
      else if (answer.ticket) this.lateTickets.push(answer.ticket);
    });
  }
}

module.exports = { Batch, MAX_BYTES };
