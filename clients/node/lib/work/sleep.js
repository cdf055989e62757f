'use strict';

const { setTimeout } = require('node:timers/promises');

/* A timer that is set for longer fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * Never ends early. If the signal aborts, it throws the signal's reason.
 * @param {number} durationMs
 * @param {AbortSignal} [signal]
 */
async function sleep(durationMs, signal) {
  const endMs = performance.now() + durationMs;
  for (let leftMs = durationMs; leftMs > 0 && !signal?.aborted; leftMs = endMs - performance.now()) {
    await setTimeout(Math.min(Math.ceil(leftMs), MAX_TIMER_MS), undefined, { signal }).catch(() => {});
  }
  signal?.throwIfAborted();
}

module.exports = { MAX_TIMER_MS, sleep };
