'use strict';

/* What the middleware of every framework does with a request. */

const { STATUS_CODES } = require('node:http');
const { uncountedYes } = require('../decision.js');
const { RationUnavailable } = require('../errors.js');
const { expectOptions } = require('../options.js');
const { CLIENT_OPTIONS } = require('../settings.js');
const { readAttributes } = require('../wire/item.js');
const { sleep } = require('../work/sleep.js');
const { Ticket } = require('../work/ticket.js');
const { hasLostPeer, signalOfEnd } = require('./response-end.js');
const { findService } = require('./shared-service.js');

const OPTIONS = ['attributes', 'cost', 'rules', 'failClosed', 'client', ...CLIENT_OPTIONS];
const MAX_VALUE_BYTES = 8192;
const STATUS_IF_TOO_LONG = Object.entries({ path: 414, host: 431, ip: 431, method: 431 });

/**
 * @typedef {import('../../types').Decision} Decision
 * @typedef {Record<string, string>} Headers
 * @typedef {{ kind: 'refused', headers: Headers, status: number, body: string }} Refused
 * @typedef {{ kind: 'admitted', headers: Headers, pass: import('../../types').Pass, ticket: Ticket }} Admitted
 * @typedef {Refused | Admitted | { kind: 'gone' }} Verdict
 */

/**
 * @param {number} status
 * @param {string | undefined} detail
 * @param {Headers} headers
 * @returns {Refused}
 */
function refusal(status, detail, headers) {
  return {
    kind: 'refused',
    status,
    headers: { ...headers, 'Content-Type': 'application/problem+json', 'Cache-Control': 'no-store' },
    body: JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail }),
  };
}

/**
 * Frameworks show an error's status and message to the end user, and Ration's are not meant for them.
 * The stack goes to the log.
 * @param {unknown} cause
 */
function internalError(cause) {
  const error = new Error('The rate limit could not be checked', { cause });
  error.stack += `\nCaused by ${cause}`;
  return error;
}

/** @template Request */
class Gate {
  #options;
  #service;

  /** @param {import('../../types').MiddlewareOptions<Request>} options */
  constructor(options) {
    expectOptions(options, OPTIONS, 'ration()');
    const { attributes, cost, rules, failClosed, client, ...clientOptions } = options;
    if (attributes !== undefined && typeof attributes !== 'function') {
      throw new TypeError('the option attributes must be a function of the request');
    }
    this.#options = { attributes, cost, rules, failClosed };
    this.#service = findService(client, clientOptions);
  }

  /**
   * @param {Request} request
   * @param {import('../../types').Attributes} basics The `ip`, `method`, `path` and `host`
   * @param {import('./response-end.js').Exchange} [exchange] Without one, the caller ends the ticket.
   * @returns {Promise<Verdict>}
   */
  async admit(request, basics, exchange) {
    const item = await this.#itemOf(request, basics);
    // Else a client could shed its address, and with it its limit or ban, by hanging up at once.
    if (!item.attributes.ip && exchange && hasLostPeer(exchange)) return { kind: 'gone' };
    for (const [name, status] of STATUS_IF_TOO_LONG) {
      const byteCount = Buffer.byteLength(item.attributes[name] ?? '');
      if (byteCount > MAX_VALUE_BYTES) return refusal(status, `The ${name} is too long.`, {});
    }
    const decision = await this.#check(item);
    if (!decision) return refusal(503, 'The rate limiter is unavailable.', { 'Retry-After': '1' });
    if (!decision.allowed) return refusal(decision.status, decision.message, decision.headers);

    const ticket = new Ticket(this.#service, decision);
    if (decision.ticket || decision.delay) {
      const ended = exchange && signalOfEnd(exchange);
      try {
        await sleep(decision.delay * 1000, ended);
      } catch {
        ticket.cancel();
        return { kind: 'gone' };
      }
      ended?.addEventListener('abort', () => ticket.end());
    }
    /** @type {import('../../types').Pass} */
    const pass = { decision, settle: (used) => ticket.settle(used) };
    return { kind: 'admitted', headers: decision.headers, pass, ticket };
  }

  /**
   * @param {Request} request
   * @param {import('../../types').Attributes} basics
   */
  async #itemOf(request, basics) {
    const { attributes, cost, rules } = this.#options;
    const added = attributes && await attributes(request);
    return {
      attributes: Object.assign(readAttributes(basics), readAttributes(added ?? {})),
      cost: typeof cost === 'function' ? await cost(request) : cost,
      rules,
    };
  }

  /**
   * @param {import('../wire/item.js').Item} item
   * @returns {Promise<Decision | undefined>} Nothing if it fails closed
   */
  async #check(item) {
    try {
      const decision = await this.#service.ask(item);
      if (!decision.remembered) this.#service.endWarning('outage', 'Ration is back.');
      return decision;
    } catch (error) {
      if (!(error instanceof RationUnavailable)) throw internalError(error);
      const effect = this.#options.failClosed ? 'get 503' : 'pass unlimited';
      this.#service.warn('outage', `${error.message}. Requests ${effect} until it is back.`);
      return this.#options.failClosed ? undefined : uncountedYes();
    }
  }
}

module.exports = { Gate };
