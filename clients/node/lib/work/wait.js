'use strict';

/* Checks until the server allows it. */

const { RationDenied } = require('../errors.js');
const { sleep } = require('./sleep.js');

const FIRST_POLL_MS = 20;
const LONGEST_POLL_MS = 1000;

/** @typedef {import('../../types').Decision} Decision */

/**
 * The part of a denial's wait that is sure to be needed. A `concurrency` rule tells when its oldest
 * slot expires, though a release may free one at any moment.
 * @param {Decision} denial
 */
function sureWaitMs({ deniedBy, headers, reason, retryAfter, rules }) {
  const policies = (headers['RateLimit-Policy'] ?? '').split(', ');
  const slots = policies.filter((policy) => policy.includes('qu="concurrent-requests"'));
  if (reason !== 'limit' || !slots.length) return (retryAfter ?? Infinity) * 1000;
  const waits = rules
    .filter(({ name }) => deniedBy.includes(name) && !slots.some((policy) => policy.startsWith(`"${name}"`)))
    .map((rule) => rule.retryAfter ?? Infinity);
  // In a remembered denial, only the whole wait is up to date.
  return Math.min(Math.max(0, ...waits), retryAfter ?? Infinity) * 1000;
}

/**
 * @param {import('../service.js').Service} service
 * @param {import('../wire/item.js').Item} item
 * @param {number} endMs When to give up
 * @param {AbortSignal} [signal]
 */
async function waitUntilAllowed(service, item, endMs, signal) {
  for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(2 * pollMs, LONGEST_POLL_MS)) {
    signal?.throwIfAborted();
    const decision = await service.ask(item);
    if (decision.allowed) return decision;
    const leftMs = endMs - performance.now();
    const sureMs = sureWaitMs(decision);
    // The wait for a fair share is only an estimate, and may be too long.
    const isTooLong = decision.fair ? leftMs <= 0 : sureMs >= leftMs;
    if (decision.retryAfter === null || isTooLong) throw new RationDenied(`${decision.message}`, decision);
    await sleep(Math.min(sureMs || pollMs * (1 + Math.random()) / 2, leftMs), signal);
  }
}

module.exports = { waitUntilAllowed };
