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

module.exports = { RationDenied, RationError, RationUnavailable };
