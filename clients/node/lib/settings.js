'use strict';

/* Where the server is and how to ask it. No message here repeats a token or a whole URL. */

const { readFileSync } = require('node:fs');
const { expectOptions } = require('./options.js');

const CLIENT_OPTIONS = ['url', 'token', 'timeout', 'ca', 'log'];
const DEFAULT_URL = 'http://127.0.0.1:7429';
const DEFAULT_TIMEOUT_MS = 500;

/**
 * @typedef {object} Address
 * @property {string} name For messages
 * @property {boolean} isSecure
 * @property {string} prefix What stands before `/v1`
 * @property {string} host For the header
 * @property {{ path: string } | { host: string, port: number }} target
 *
 * @typedef {ReturnType<typeof readSettings>} Settings
 */

/**
 * @param {string} text
 * @returns {Address}
 */
function readAddress(text) {
  if (/^unix:./.test(text)) {
    return { name: text, isSecure: false, prefix: '', host: 'localhost', target: { path: text.slice(5) } };
  }
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new TypeError("Ration's URL must be http://HOST:PORT, https://HOST:PORT or unix:PATH");
  }
  const url = new URL(text);
  if (url.username || url.password || url.search) {
    throw new TypeError("Ration's URL takes no user, password or query; use the option token");
  }
  const prefix = url.pathname.replace(/\/+$/, '');
  const isSecure = url.protocol === 'https:';
  const target = { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || (isSecure ? 443 : 80)) };
  return { name: url.origin, isSecure, prefix, host: url.host, target };
}

/** @param {string | undefined} given */
function readToken(given) {
  const { RATION_TOKEN, RATION_TOKEN_FILE: file } = process.env;
  const token = (given ?? (RATION_TOKEN || (file ? readFileSync(file, 'utf8') : ''))).trim();
  if (!/^[!-~]{0,1024}$/.test(token)) {
    throw new TypeError("Ration's token must be at most 1,024 ASCII characters, with no space");
  }
  return token;
}

/** @param {string | Buffer | undefined} ca */
function readAuthorities(ca) {
  if (!ca) return undefined;
  return typeof ca === 'string' && !ca.includes('-----BEGIN') ? readFileSync(ca, 'utf8') : `${ca}`;
}

/** @param {import('../types').ClientOptions} options */
function readSettings(options) {
  expectOptions(options, CLIENT_OPTIONS, 'Ration');
  const { timeout = DEFAULT_TIMEOUT_MS } = options;
  if (!Number.isFinite(timeout) || timeout < 10 || timeout > 3_600_000) {
    throw new TypeError('timeout must be a number of milliseconds, from 10 to 3,600,000');
  }
  const address = readAddress(String(options.url || process.env.RATION_SERVER || DEFAULT_URL).trim());
  return {
    address,
    token: readToken(options.token),
    ca: address.isSecure ? readAuthorities(options.ca ?? process.env.RATION_CA_FILE) : undefined,
    timeoutMs: timeout,
    log: options.log,
  };
}

module.exports = { CLIENT_OPTIONS, readSettings };
