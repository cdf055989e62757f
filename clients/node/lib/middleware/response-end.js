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

/**
 * For a request with no address: whether that is because its client has gone. A TCP socket forgets its
 * peer at a reset, even before Node hears of that. A Unix socket has no address at either end.
 * @param {Exchange} exchange
 */
function hasLostPeer({ request: { socket } }) {
  return socket.destroyed || Boolean(socket.localAddress && !socket.remoteAddress);
}

module.exports = { hasLostPeer, signalOfEnd };
