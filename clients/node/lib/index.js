'use strict';

/* CommonJS in a form whose names Node also offers to `import`, so both get the same classes. */

const { Ration } = require('./client.js');
const { RationDenied, RationError, RationUnavailable } = require('./errors.js');

module.exports = { Ration, RationDenied, RationError, RationUnavailable };
