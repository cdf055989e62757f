'use strict';

const BUSY_STATUSES = [429, 503];

/**
 * The `Retry-After` of a vendor that says it is busy. Takes a response of fetch, undici or
 * node:http, or an error that is like one or has one as `response`, as those of axios and got do.
 * @param {any} outcome
 * @returns {string | undefined}
 */
function retryAfterOf(outcome) {
  for (const reply of [outcome, outcome?.response]) {
    if (!BUSY_STATUSES.includes(reply?.status ?? reply?.statusCode)) continue;
    const value = reply.headers?.get?.('retry-after') ?? reply.headers?.['retry-after'];
    if (value) return String(value);
  }
  return undefined;
}

module.exports = { retryAfterOf };
