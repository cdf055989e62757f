'use strict';

const { Gate } = require('./gate.js');

/** @type {typeof import('../../types/express').ration} */
function ration(options = {}) {
  const gate = new Gate(options);
  return function rationMiddleware(request, response, next) {
    const { ip, method, hostname: host } = request;
    const basics = { ip, method, host, path: request.baseUrl + request.path };
    // Express 4 does not look at a promise that middleware returns.
    gate.admit(request, basics, { request, response }).then((verdict) => {
      if (verdict.kind === 'gone' || response.writableEnded) return;
      for (const [name, value] of Object.entries(verdict.headers)) response.setHeader(name, value);
      if (verdict.kind === 'refused') {
        response.status(verdict.status).end(verdict.body);
      } else {
        request.ration = verdict.pass;
        next();
      }
    }).catch((error) => next(error instanceof Object ? error : new Error(String(error))));
  };
}

module.exports = { ration };
