'use strict';

/* One HTTP request and its JSON answer, over kept connections. */

const { closeSync, openSync } = require('node:fs');
const { devNull } = require('node:os');
const tls = require('node:tls');
const { RationError, RationUnavailable } = require('../errors.js');
const { parseAnswers } = require('./answers.js');
const { Connection } = require('./connection.js');
const { Deadline } = require('./deadline.js');

const BATCH_PATH = '/v1/batch?separate=true';
/* A server that is stopping closes a connection a second after its last reply. This is safely less. */
const STALE_AFTER_MS = 500;
const GATEWAY_STATUSES = [502, 503, 504];

/** A kept connection broke. That alone does not show that the server is down. */
class ConnectionLost extends RationUnavailable {}

/** @param {string} text */
function parseOrNull(text) {
  try {
    return parseAnswers(text);
  } catch {
    return null;
  }
}

/**
 * With no file to spare, the look-up of a name fails as if there were no such name.
 * @param {any} error
 * @returns {boolean}
 */
function isOutOfFiles(error) {
  try {
    if (error.syscall === 'getaddrinfo') closeSync(openSync(devNull, 'r'));
  } catch (other) {
    return isOutOfFiles(other);
  }
  return error.code === 'EMFILE' || error.code === 'ENFILE';
}

class Transport {
  #settings;
  #secureContext;
  #headers;
  /** @type {Set<Connection>} */
  #connections = new Set();
  /** @type {Connection[]} The most recently used is last. */
  #idle = [];

  /** @param {import('../settings.js').Settings} settings */
  constructor(settings) {
    const { address, ca, token } = settings;
    this.#settings = settings;
    this.#secureContext = address.isSecure ? tls.createSecureContext({ ca }) : undefined;
    this.#headers = `Host: ${address.host}\r\n${token && `Ration-Token: ${token}\r\n`}`;
  }

  /**
   * The body is made once the connection is known. A request that has been sent may still get its
   * answer after the deadline.
   * @param {(mayBeStale: boolean) => string} makeBody
   * @param {Deadline} deadline
   */
  sendBatch(makeBody, deadline) {
    const connection = this.#take();
    const body = makeBody(performance.now() - (connection.lastUseMs ?? Infinity) >= STALE_AFTER_MS);
    deadline.whenPassed(() => connection.isConnected || connection.close());
    return this.#ask(connection, BATCH_PATH, body);
  }

  /** Whether Ration answers within the timeout, if only with an error. A gateway may answer /healthz itself. */
  isAnswering() {
    return this.askInBackground(BATCH_PATH, '[]').then(() => true, (error) => error instanceof RationError);
  }

  /**
   * @param {string} path
   * @param {string} [body]
   */
  askInBackground(path, body) {
    const connection = this.#take();
    const deadline = new Deadline(this.#settings.timeoutMs, true);
    deadline.whenPassed(() => connection.close());
    return this.#ask(connection, path, body).finally(() => deadline.cancel());
  }

  /** @param {string} reason */
  unavailable(reason, Kind = RationUnavailable) {
    return new Kind(`Ration at ${this.#settings.address.name} is unavailable: ${reason}`);
  }

  /** When one kept connection is dead, the others are likely to be. */
  closeIdle() {
    for (const connection of this.#idle) connection.close();
  }

  close() {
    for (const connection of this.#connections) connection.close();
  }

  #take() {
    for (let kept; (kept = this.#idle.pop());) {
      if (kept.isOpen) return kept;
    }
    /** @type {Connection} */
    const connection = new Connection(this.#settings, this.#secureContext, () => {
      this.#connections.delete(connection);
      this.#idle = this.#idle.filter((other) => other !== connection);
    });
    this.#connections.add(connection);
    return connection;
  }

  /**
   * @param {Connection} connection
   * @param {string} path
   * @param {string} [json] To post
   */
  async #ask(connection, path, json) {
    const head = `${this.#settings.address.prefix}${path} HTTP/1.1\r\n${this.#headers}`;
    const request = json
      ? `POST ${head}Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`
      : `GET ${head}\r\n`;
    const { status, body } = await connection.exchange(request).catch((error) => {
      if (error instanceof RationError) throw error;
      // As an outage, it would let whoever holds many connections lift every limit.
      if (isOutOfFiles(error)) throw new RationError(503, 'cannot open a connection: too many open files');
      const Kind = connection.lastUseMs === undefined ? RationUnavailable : ConnectionLost;
      throw this.unavailable(error.reason ?? (error.message || error.code), Kind);
    });
    if (connection.isOpen) this.#idle.push(connection);
    return this.#read(status, parseOrNull(body));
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
