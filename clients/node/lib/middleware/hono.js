'use strict';

const { Gate } = require('./gate.js');

/* As nginx logs a client that has hung up. Nobody receives it. */
const CLIENT_GONE = 499;

/** @type {typeof import('../../types/hono').ration} */
function ration(options = {}) {
  const gate = new Gate(options);
  return async function rationMiddleware(context, next) {
    // @hono/node-server passes these. Under app.request() there are none.
    const { incoming: request, outgoing: response } = context.env?.server ?? context.env ?? {};
    const exchange = response && { request, response };
    // Hono's own `path` is partly decoded, and Ration would decode it again.
    const { hostname: host, pathname: path } = new URL(context.req.url);
    const basics = { ip: request?.socket.remoteAddress, method: context.req.method, host, path };
    const verdict = await gate.admit(context, basics, exchange);
    if (verdict.kind === 'gone') return new Response(null, { status: CLIENT_GONE });
    if (verdict.kind === 'refused') {
      return context.body(verdict.body, /** @type {429 | 503} */ (verdict.status), verdict.headers);
    }
    context.set('ration', verdict.pass);
    try {
      await next();
    } finally {
      if (!exchange) await verdict.ticket.end();
    }
    // As in the other frameworks, the headers of a later middleware win.
    for (const [name, value] of Object.entries(verdict.headers)) {
      if (context.finalized && !context.res.headers.has(name)) context.header(name, value);
    }
    return undefined;
  };
}

module.exports = { ration };
