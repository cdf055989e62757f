'use strict';

/** @param {any} rule */
function readRule(rule) {
  return {
    name: rule.name,
    limit: rule.limit,
    used: rule.used,
    remaining: rule.remaining,
    retryAfter: rule.retry_after,
    resetAfter: rule.reset_after,
  };
}

/**
 * @param {any} answer As the server words it
 * @returns {import('../types').Decision}
 */
function readDecision(answer) {
  return {
    allowed: answer.allowed,
    status: answer.status ?? 200,
    remaining: answer.remaining,
    retryAfter: answer.retry_after,
    resetAfter: answer.reset_after,
    delay: answer.delay,
    degraded: answer.degraded,
    deniedBy: answer.denied_by,
    shadowDeniedBy: answer.shadow_denied_by,
    rules: answer.rules.map(readRule),
    headers: answer.headers ?? {},
    reason: answer.reason,
    message: answer.message,
    ticket: answer.ticket,
    fair: answer.fair === true,
    fellBack: answer.fell_back === true,
    uncounted: answer.uncounted === true,
    remembered: false,
  };
}

module.exports = { readDecision };
