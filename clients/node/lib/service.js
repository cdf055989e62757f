'use strict';

/* What a client, its turns and its middleware share about one server. */

const { readDecision } = require('./decision.js');
const { Denials } = require('./denials.js');
const { RationUnavailable } = require('./errors.js');
const { Channel } = require('./wire/channel.js');
const { Transport } = require('./wire/transport.js');

/* A reload of the policy may change a rule's `hold_for`. */
const KEEP_HOLDS_MS = 10_000;

/** @typedef {import('./wire/item.js').Item} Item */

class Service {
  #transport;
  #log;
  #denials = new Denials();
  /** @type {Set<string>} */
  #warnedTopics = new Set();
  /** @type {{ untilMs: number, byRule: Promise<Map<string, number>> } | undefined} */
  #holds;

  /** @param {import('./settings.js').Settings} settings */
  constructor(settings) {
    this.#transport = new Transport(settings);
    this.#log = settings.log;
    this.channel = new Channel(this.#transport, settings.timeoutMs);
  }

  /** @param {Item} item */
  ask(item) {
    return this.channel.send(item).then((answer) => {
      if (!item.op) this.#denials.note(item, answer);
      return readDecision(answer);
    }, (error) => {
      const isQuestion = !item.op || item.op === 'peek';
      const denial = isQuestion && error instanceof RationUnavailable && this.#denials.recall(item);
      if (denial) return denial;
      throw error;
    });
  }

  /** @param {Item} item A release or a settlement */
  async endTicket(item) {
    return readDecision(await this.channel.sendOrOwe(item));
  }

  /**
   * The shortest `hold_for` of the rules, in seconds, or Infinity if none is known to have one.
   * @param {string[]} rules
   */
  async shortestHold(rules) {
    if (!this.#holds || this.#holds.untilMs < performance.now()) {
      this.#holds = { untilMs: performance.now() + KEEP_HOLDS_MS, byRule: this.#fetchHolds() };
    }
    const byRule = await this.#holds.byRule;
    return Math.min(...rules.map((name) => byRule.get(name) ?? Infinity));
  }

  /**
   * Logs the first trouble of a topic, and no more until it is over.
   * @param {string} topic
   * @param {string} message
   */
  warn(topic, message) {
    if (this.#warnedTopics.has(topic)) return;
    this.#warnedTopics.add(topic);
    this.#write(message);
  }

  /**
   * @param {string} topic
   * @param {string} message Logged if there was a warning
   */
  endWarning(topic, message) {
    if (this.#warnedTopics.delete(topic)) this.#write(message);
  }

  /** @param {string} message */
  #write(message) {
    const line = `ration-client: ${message}`;
    try {
      (this.#log ?? console.warn)(line);
    } catch {
      console.warn(line); // A logger's method that has lost its `this` must not end the process.
    }
  }

  /** @returns {Promise<Map<string, number>>} */
  async #fetchHolds() {
    try {
      const { rules } = await this.#transport.askInBackground('/v1/limits');
      return new Map(rules.map((/** @type {any} */ rule) => [rule.name, rule.hold_for]));
    } catch {
      this.#holds = undefined;
      return new Map();
    }
  }
}

module.exports = { Service };
