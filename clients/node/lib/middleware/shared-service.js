'use strict';

/* Finds the server of a middleware. Those with the same settings share their connections. */

const { serviceOf } = require('../client.js');
const { Service } = require('../service.js');
const { readSettings } = require('../settings.js');

/** @type {{ id: string, log: unknown, service: Service }[]} */
const shared = [];

/**
 * @param {import('../../types').Ration | undefined} client
 * @param {import('../../types').ClientOptions} options
 */
function findService(client, options) {
  if (client) {
    const [name] = Object.keys(options);
    if (name) throw new TypeError(`the option ${name} does not go with client; give it to new Ration()`);
    return serviceOf(client);
  }
  const settings = readSettings(options);
  const id = JSON.stringify(settings);
  const known = shared.find((entry) => entry.id === id && entry.log === settings.log);
  if (known) return known.service;
  const service = new Service(settings);
  shared.push({ id, log: settings.log, service });
  return service;
}

module.exports = { findService };
