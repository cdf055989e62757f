'use strict';

/* When a response is over, whether it was sent or its client has hung up. */

/**
 * @typedef {object} Exchange
 * @property {import('node:http').IncomingMessage} request
 * @property {import('node:http').ServerResponse} response
 */

/** @type {WeakMap<object, Set<() => void>>} */
const listenersBySocket = new WeakMap();

/** @param {import('node:net').Socket} socket */
function closeListenersOf(socket) {
  const known = listenersBySocket.get(socket);
  if (known) return known;
  /** @type {Set<() => void>} */
  const listeners = new Set();
  listenersBySocket.set(socket, listeners);
  socket.once('close', () => listeners.forEach((listener) => listener()));
  return listeners;
}

/**
 * @param {Exchange} exchange
 * @returns {AbortSignal} Aborted from then on
 */
function signalOfEnd({ request, response }) {
  if (response.writableEnded || response.destroyed || request.socket.destroyed) return AbortSignal.abort();
  const controller = new AbortController();
  // A pipelined response that waits behind another has no socket yet, and hears of no hang-up.
  const listeners = response.socket ? undefined : closeListenersOf(request.socket);
  const end = () => {
    listeners?.delete(end);
    controller.abort(null);
  };
  listeners?.add(end);
  response.once('finish', end).once('close', end);
  return controller.signal;
}

module.exports = { signalOfEnd };
