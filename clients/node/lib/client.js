'use strict';

/* The public client. types/index.d.ts describes its methods. */

const { expectOptions } = require('./options.js');
const { Service } = require('./service.js');
const { readSettings } = require('./settings.js');
const { readAttributes, settlement } = require('./wire/item.js');
const { takeTurn } = require('./work/turn.js');

const COST_OPTIONS = ['cost', 'rules'];

/** @typedef {import('../types').Ration} Api */

/** @type {WeakMap<object, Service>} Kept outside, so that a client that is logged shows no token. */
const services = new WeakMap();

/** @param {object} client */
function serviceOf(client) {
  const service = services.get(client);
  if (!service) throw new TypeError('the client must be made by new Ration()');
  return service;
}

/**
 * @param {Ration} client
 * @param {string} op
 * @param {import('../types').Attributes} attributes
 * @param {object} options
 * @param {string[]} optionNames
 */
function ask(client, op, attributes, options, optionNames) {
  expectOptions(options, optionNames, op);
  return serviceOf(client).ask({ op, attributes: readAttributes(attributes), ...options });
}

/** @implements {Api} */
class Ration {
  /** @param {import('../types').ClientOptions} options */
  constructor(options = {}) {
    services.set(this, new Service(readSettings(options)));
  }

  /** @type {Api['check']} */
  async check(attributes = {}, options = {}) {
    expectOptions(options, COST_OPTIONS, 'check');
    const { cost, rules } = options;
    return await serviceOf(this).ask({ attributes: readAttributes(attributes), cost, rules });
  }

  /** @type {Api['peek']} */
  async peek(attributes = {}, options = {}) {
    return ask(this, 'peek', attributes, options, COST_OPTIONS);
  }

  /** @type {Api['charge']} */
  async charge(attributes = {}, options = {}) {
    return ask(this, 'charge', attributes, options, COST_OPTIONS);
  }

  /** @type {Api['refund']} */
  async refund(attributes = {}, options = {}) {
    return ask(this, 'refund', attributes, options, COST_OPTIONS);
  }

  /** @type {Api['reset']} */
  async reset(attributes, options) {
    return ask(this, 'reset', attributes, options, ['rules']);
  }

  /** @type {Api['pause']} */
  async pause(attributes, options) {
    return ask(this, 'pause', attributes, options, ['rules', 'duration']);
  }

  /** @type {Api['report']} */
  async report(attributes, options) {
    return ask(this, 'report', attributes, options, ['latency', 'ok', 'rules']);
  }

  /** @type {Api['release']} */
  async release(ticket) {
    return serviceOf(this).endTicket({ op: 'release', ticket });
  }

  /** @type {Api['renew']} */
  async renew(ticket) {
    return serviceOf(this).ask({ op: 'renew', ticket });
  }

  /** @type {Api['settle']} */
  async settle(ticket, used) {
    return serviceOf(this).endTicket(settlement(ticket, used));
  }

  /**
   * @param {import('../types').Attributes} attributes
   * @param {any[]} rest The options, which may be left out, and the work
   */
  async turn(attributes, ...rest) {
    const [options, work] = rest.length > 1 ? rest : [{}, rest[0]];
    expectOptions(options, [...COST_OPTIONS, 'maxWait', 'signal'], 'turn');
    const item = { attributes: readAttributes(attributes), cost: options.cost, rules: options.rules };
    return takeTurn(serviceOf(this), item, options, work);
  }

  close() {
    return serviceOf(this).channel.close();
  }
}

module.exports = { Ration, serviceOf };
