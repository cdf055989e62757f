'use strict';

/* None extends another, so that catching one never swallows the others. */

class RationError extends Error {
  name = 'RationError';

  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

class RationUnavailable extends Error {
  name = 'RationUnavailable';
}

class RationDenied extends Error {
  name = 'RationDenied';

  /**
   * @param {string} message
   * @param {import('../types').Decision} decision
   */
  constructor(message, decision) {
    super(message);
    this.decision = decision;
  }
}

/**
 * Whether the same call may work later.
 * @param {unknown} error
 */
function isTemporary(error) {
  return error instanceof RationUnavailable || (error instanceof RationError && error.status === 503);
}

module.exports = { isTemporary, RationDenied, RationError, RationUnavailable };
