'use strict';

const net = require('node:net');
const tls = require('node:tls');
const { readResponse } = require('./response.js');

/* For a connection that is idle, or whose answer is late. */
const CLOSE_SILENT_AFTER_MS = 30_000;

/** @typedef {import('./response.js').Response} Response */

/** One request at a time. It never keeps the process alive; the deadline of a request does. */
class Connection {
  /** @type {number | undefined} When the last answered request was sent. Its answer may have been read late. */
  lastUseMs;
  isConnected = false;
  #socket;
  /**
   * @type {{
   *   reader: import('./response.js').Reader<Response>,
   *   sentMs: number,
   *   resolve: (response: Response) => void,
   *   reject: (error: unknown) => void,
   * } | undefined}
   */
  #pending;

  /**
   * @param {import('../settings.js').Settings} settings
   * @param {tls.SecureContext | undefined} secureContext
   * @param {() => void} onClose
   */
  constructor({ address: { target }, timeoutMs }, secureContext, onClose) {
    const servername = 'host' in target && !net.isIP(target.host) ? target.host : undefined;
    this.#socket = secureContext ? tls.connect({ ...target, servername, secureContext }) : net.connect(target);
    this.#socket
      .setNoDelay()
      .setTimeout(timeoutMs + CLOSE_SILENT_AFTER_MS, () => this.close())
      .unref()
      .once(secureContext ? 'secureConnect' : 'connect', () => { this.isConnected = true; })
      .on('data', (bytes) => this.#read(bytes))
      .on('error', (error) => this.#pending?.reject(error))
      .on('end', () => this.close())
      .on('close', () => {
        this.#pending?.reject(new Error('the connection was closed'));
        onClose();
      });
  }

  get isOpen() {
    return !this.#socket.destroyed;
  }

  /**
   * @param {string} request
   * @returns {Promise<Response>}
   */
  exchange(request) {
    return new Promise((resolve, reject) => {
      this.#pending = { reader: readResponse(), sentMs: performance.now(), resolve, reject };
      this.#pending.reader.next();
      this.#socket.write(request);
    });
  }

  /** @param {Error} [reason] */
  close(reason) {
    this.#socket.destroy(reason);
  }

  /** @param {Buffer} bytes */
  #read(bytes) {
    const pending = this.#pending;
    if (!pending) return this.close();
    try {
      const step = pending.reader.next(bytes);
      if (!step.done) return;
      this.#pending = undefined;
      this.lastUseMs = pending.sentMs;
      if (!step.value.keepsOpen) this.close();
      pending.resolve(step.value);
    } catch (error) {
      this.close(/** @type {Error} */ (error));
    }
  }
}

module.exports = { Connection };
