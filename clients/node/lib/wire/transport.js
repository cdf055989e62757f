'use strict';

/* One HTTP request and its JSON answer, over kept connections. */

const http = require('node:http');
const https = require('node:https');
const { RationError, RationUnavailable } = require('../errors.js');
const { Deadline } = require('./deadline.js');

/* A connection that has rested this long may have been closed by something on the way. */
const STALE_AFTER_MS = 1000;
const CLOSE_IDLE_AFTER_MS = 30_000;
const LATE_ANSWER_MS = 30_000;
const GATEWAY_STATUSES = [502, 503, 504];

/** A kept connection broke. That alone does not show that the server is down. */
class ConnectionLost extends RationUnavailable {}

/** @param {string} text */
function parseOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

class Transport {
  #settings;
  #agent;
  /** @type {WeakMap<object, number>} */
  #lastUseMs = new WeakMap();

  /** @param {import('../settings.js').Settings} settings */
  constructor(settings) {
    const { Agent } = settings.address.isSecure ? https : http;
    this.#settings = settings;
    this.#agent = new Agent({ keepAlive: true, timeout: CLOSE_IDLE_AFTER_MS, ca: settings.ca });
  }

  /**
   * The body is made once the connection is known. Past the deadline, a request that has been sent
   * still gets its answer for a while, but no longer keeps the process alive.
   * @param {string} path
   * @param {(mayBeStale: boolean) => string} makeBody
   * @param {Deadline} deadline
   */
  post(path, makeBody, deadline) {
    const request = this.#open('POST', path);
    request.on('socket', (socket) => {
      const lastUseMs = this.#lastUseMs.get(socket) ?? Infinity;
      request.end(makeBody(performance.now() - lastUseMs >= STALE_AFTER_MS));
    });
    deadline.whenPassed(() => {
      if (request.destroyed) return;
      if (!request.writableFinished) request.destroy();
      else request.setTimeout(LATE_ANSWER_MS, () => request.destroy()).socket?.unref();
    });
    return this.#answerOf(request);
  }

  /** @param {string} path */
  get(path) {
    const request = this.#open('GET', path).end();
    const deadline = new Deadline(this.#settings.timeoutMs);
    deadline.whenPassed(() => request.destroy());
    return this.#answerOf(request).finally(() => deadline.cancel());
  }

  /** @param {string} reason */
  unavailable(reason, Kind = RationUnavailable) {
    return new Kind(`Ration at ${this.#settings.address.name} is unavailable: ${reason}`);
  }

  /** When one kept connection is dead, the others are likely to be. */
  closeIdle() {
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
  }

  close() {
    this.#agent.destroy();
  }

  /**
   * @param {string} method
   * @param {string} path
   */
  #open(method, path) {
    const { address, token } = this.#settings;
    return (address.isSecure ? https : http).request({
      ...address.target,
      agent: this.#agent,
      method,
      path: address.prefix + path,
      headers: { 'Content-Type': 'application/json', ...(token && { 'Ration-Token': token }) },
    });
  }

  /** @param {http.ClientRequest} request */
  async #answerOf(request) {
    /** @type {Buffer[]} */
    const chunks = [];
    /** @type {number} */
    const status = await new Promise((resolve, reject) => {
      const fail = (/** @type {NodeJS.ErrnoException} */ error) => {
        const Kind = request.reusedSocket ? ConnectionLost : RationUnavailable;
        reject(this.unavailable(error.message.trim() || `${error.code}`, Kind));
      };
      request.on('error', fail).on('response', (response) => {
        this.#lastUseMs.set(response.socket, performance.now());
        response.on('error', fail).on('data', (chunk) => chunks.push(chunk));
        response.on('end', () => resolve(response.statusCode ?? 0));
      });
    });
    return this.#read(status, parseOrNull(Buffer.concat(chunks).toString()));
  }

  /**
   * Only a gateway that cannot reach Ration counts as an outage. Any other refusal could be one that
   * an end user has brought about.
   * @param {number} status
   * @param {any} json
   */
  #read(status, json) {
    if (status === 200 && json) return json;
    if (json?.type === 'about:blank' && json.detail) throw new RationError(status, json.detail);
    if (GATEWAY_STATUSES.includes(status)) throw this.unavailable(`a gateway answered ${status}`);
    const { name } = this.#settings.address;
    throw new RationError(status, `${name} answered ${status}, and not as Ration does; check the URL`);
  }
}

module.exports = { ConnectionLost, Transport };
