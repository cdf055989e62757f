'use strict';

/*
 * Gathers calls into batches, and knows whether the server is there.
 *
 * While the server is up, the calls of one turn of the event loop make a batch. If few batches are
 * under way, a sizeable one leaves early, so that the server works while this process does. If many
 * are, the next one waits for a connection and goes on filling.
 *
 * The server is down once a new connection fails, or a whole timeout goes by with no answer to
 * anything. Calls then fail at once, until a probe in the background is answered in time. A late answer
 * does not end the outage, or a server that is always too slow would go on making calls wait.
 */

const { isTemporary, RationError } = require('../errors.js');
const { Batch, MAX_BYTES } = require('./batch.js');
const { encode } = require('./item.js');
const { ConnectionLost } = require('./transport.js');

const EARLY_CALL_COUNT = 32;
const MAX_EARLY = 3;
const MAX_UNDER_WAY = 8;
const MAX_OWED = 10_000;
const RECOVERY_PAUSE_MS = 250;

/**
 * @typedef {import('./item.js').Item} Item
 * @typedef {import('../errors.js').RationUnavailable} RationUnavailable
 */

class Channel {
  #transport;
  #timeoutMs;
  /** @type {Batch[]} */
  #waiting = [];
  /** @type {Set<Batch>} */
  #underWay = new Set();
  /** @type {Item[]} Ends of tickets, for when the server is back */
  #owed = [];
  /** @type {RationUnavailable | undefined} Why calls fail at once */
  #outage;
  #lastAnswerMs = 0;
  #isRecovering = false;
  #isClosed = false;
  /** @type {(() => void)[]} */
  #closers = [];

  /**
   * @param {import('./transport.js').Transport} transport
   * @param {number} timeoutMs
   */
  constructor(transport, timeoutMs) {
    this.#transport = transport;
    this.#timeoutMs = timeoutMs;
  }

  /**
   * @param {Item} item
   * @returns {Promise<any>} The server's answer to it
   */
  send(item) {
    const json = encode(item);
    if (json instanceof RationError) return Promise.reject(json);
    const byteCount = Buffer.byteLength(json);
    if (byteCount > MAX_BYTES) {
      return Promise.reject(new RationError(413, 'the call is too large; an attribute may have 8 KiB'));
    }
    if (this.#isClosed) return Promise.reject(this.#transport.unavailable('the client is closed'));
    if (this.#outage) return Promise.reject(this.#outage);
    const last = this.#waiting.at(-1);
    const batch = last?.hasRoomFor(byteCount) ? last : this.#startBatch();
    const answer = batch.add(item, json, byteCount);
    if (batch.callCount === EARLY_CALL_COUNT && this.#underWay.size < MAX_EARLY) this.#dispatch();
    return answer;
  }

  /**
   * For a release or a settlement. If it fails for now, it is also sent again later. Else a short outage
   * would leave every slot taken until its `hold_for` ran out.
   * @param {Item} item
   */
  async sendOrOwe(item) {
    try {
      return await this.send(item);
    } catch (error) {
      if (isTemporary(error)) this.#owe(item);
      throw error;
    }
  }

  /** Lets the calls that have been made end first. */
  async close() {
    this.#isClosed = true;
    if (this.#waiting.length || this.#underWay.size) {
      await new Promise((resolve) => this.#closers.push(() => resolve(undefined)));
    }
    this.#transport.close();
  }

  #startBatch() {
    const batch = new Batch(this.#transport, this.#timeoutMs);
    batch.deadline.whenPassed(() => {
      const error = this.#transport.unavailable(`no answer within ${this.#timeoutMs} ms`);
      this.#fail(batch, error, this.#lastAnswerMs < batch.startMs);
    });
    this.#waiting.push(batch);
    setImmediate(() => this.#dispatch());
    return batch;
  }

  #dispatch() {
    for (const batch of this.#waiting.splice(0, MAX_UNDER_WAY - this.#underWay.size)) {
      this.#underWay.add(batch);
      batch.send().then(() => this.#finish(batch), (error) => {
        if (!batch.deadline.hasPassed) this.#fail(batch, error, !(error instanceof ConnectionLost));
      });
    }
    if (!this.#underWay.size) for (const closer of this.#closers.splice(0)) closer();
  }

  /** @param {Batch} batch */
  #finish(batch) {
    this.#underWay.delete(batch);
    for (const ticket of batch.lateTickets) this.#owe({ op: 'release', ticket });
    if (batch.wasAnswered) this.#lastAnswerMs = performance.now();
    setImmediate(() => this.#dispatch());
  }

  /**
   * @param {Batch} batch
   * @param {RationUnavailable} error
   * @param {boolean} isDown
   */
  #fail(batch, error, isDown) {
    batch.fail(error);
    this.#underWay.delete(batch);
    this.#waiting = this.#waiting.filter((other) => other !== batch);
    if (isDown) this.#noteDown(error);
    this.#dispatch();
  }

  /** @param {RationUnavailable} error */
  #noteDown(error) {
    for (const batch of this.#waiting.splice(0)) batch.fail(error);
    if (this.#outage) return;
    this.#outage = error;
    this.#transport.closeIdle();
    this.#recoverSoon();
  }

  /** @param {Item} item */
  #owe(item) {
    if (this.#owed.length < MAX_OWED) this.#owed.push(item);
    this.#recoverSoon();
  }

  /**
   * Nobody is left to tell of a failure, but a true cost that is refused must not keep the slots taken.
   * @param {Item} item
   */
  #pay(item) {
    this.sendOrOwe(item).catch((error) => {
      if (item.op === 'settle' && !isTemporary(error)) this.#pay({ op: 'release', ticket: item.ticket });
    });
  }

  #recoverSoon() {
    if (this.#isRecovering || this.#isClosed) return;
    this.#isRecovering = true;
    setTimeout(async () => {
      if (this.#outage && !this.#isClosed && await this.#transport.isAnswering()) {
        this.#outage = undefined;
        this.#lastAnswerMs = performance.now();
      }
      this.#isRecovering = false;
      if (this.#outage) return this.#recoverSoon();
      for (const item of this.#owed.splice(0)) this.#pay(item);
    }, RECOVERY_PAUSE_MS).unref();
  }
}

module.exports = { Channel };
