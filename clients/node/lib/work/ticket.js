'use strict';

const { isTemporary, RationError } = require('../errors.js');
const { settlement } = require('../wire/item.js');
const { MAX_TIMER_MS } = require('./sleep.js');

/* Most work is over by then, and costs no look at the policy. */
const FIRST_LOOK_MS = 100;
const RENEWALS_A_HOLD = 3;
const UNKNOWN_HOLD_S = 3;

/**
 * Keeps what a check took, for as long as the work lasts. The work has been allowed, so no failure
 * here reaches it. For a decision without a ticket, this does nothing.
 */
class Ticket {
  #service;
  #decision;
  #hasEnded = false;
  /** @type {import('../wire/item.js').Item | undefined} */
  #settlement;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;

  /**
   * @param {import('../service.js').Service} service
   * @param {import('../../types').Decision} decision
   */
  constructor(service, decision) {
    this.#service = service;
    this.#decision = decision;
    if (decision.ticket) {
      const rules = decision.rules.map((rule) => rule.name);
      this.#after(FIRST_LOOK_MS, () => this.#renewLater(rules, FIRST_LOOK_MS));
    }
  }

  /**
   * Notes the true cost. A handler may learn it only after its client has hung up; then the slots
   * are free already, and the reservation is settled now.
   * @param {import('../../types').TrueCost} used
   */
  settle(used) {
    this.#settlement = settlement(this.#decision.ticket ?? '', used);
    if (this.#hasEnded) this.#sendEnd();
  }

  /** For work that never starts: gives the estimate back. */
  cancel() {
    this.settle(0);
    return this.end();
  }

  /** Without a true cost, this frees the slots and leaves the estimate standing. */
  async end() {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearTimeout(this.#timer);
    await this.#sendEnd();
  }

  async #sendEnd() {
    const ticket = this.#decision.ticket;
    if (!ticket) return;
    const item = this.#settlement ?? { op: 'release', ticket };
    const isSent = await this.#trySend(item);
    // A true cost that the server refuses must not keep the slots taken.
    if (!isSent && this.#settlement) await this.#trySend({ op: 'release', ticket });
  }

  /** @param {import('../wire/item.js').Item} item */
  #trySend(item) {
    return this.#service.endTicket(item).then(() => true, (error) => {
      if (isTemporary(error)) return true;
      this.#service.warn(`${item.op}`, `could not ${item.op} a ticket: ${error.message}`);
      return false;
    });
  }

  /**
   * @param {string[]} rules
   * @param {number} ageMs Since the ticket was given or renewed
   */
  async #renewLater(rules, ageMs) {
    const holdS = await this.#service.shortestHold(rules);
    const periodMs = (holdS === Infinity ? UNKNOWN_HOLD_S : holdS) * 1000 / RENEWALS_A_HOLD;
    this.#after(periodMs - ageMs, async () => {
      if (await this.#renew()) await this.#renewLater(rules, 0);
    });
  }

  /** Tells whether it is worth renewing again. */
  async #renew() {
    try {
      return (await this.#service.ask({ op: 'renew', ticket: this.#decision.ticket })).allowed;
    } catch (error) {
      if (!(error instanceof RationError) || error.status >= 500) return true;
      this.#service.warn('renew', `could not renew a ticket: ${error.message}`);
      return false;
    }
  }

  /**
   * @param {number} waitMs
   * @param {() => unknown} step
   */
  #after(waitMs, step) {
    if (this.#hasEnded) return;
    this.#timer = setTimeout(step, Math.min(Math.max(waitMs, 1), MAX_TIMER_MS)).unref();
  }
}

module.exports = { Ticket };
