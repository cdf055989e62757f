'use strict';

const { Gate } = require('./gate.js');

/** @type {typeof import('../../types/fastify').ration} */
function ration(options = {}) {
  const gate = new Gate(options);
  return async function rationHook(request, reply) {
    if (!request.raw) throw new TypeError("ration() is a hook; use app.addHook('onRequest', ration())");
    const { ip, method, hostname: host, url } = request;
    const basics = { ip, method, host, path: url.replace(/^https?:\/\/[^/?#]*|[?#].*/gi, '') || '/' };
    const verdict = await gate.admit(request, basics, { request: request.raw, response: reply.raw });
    if (verdict.kind === 'gone') {
      reply.hijack();
    } else if (verdict.kind === 'refused') {
      await reply.code(verdict.status).headers(verdict.headers).send(verdict.body);
      reply.hijack(); // Older releases also end that wait at a hang-up, and would then run the handler.
    } else {
      // Set on Node's response, they also reach one that the handler writes by itself.
      for (const [name, value] of Object.entries(verdict.headers)) reply.raw.setHeader(name, value);
      request.ration = verdict.pass;
    }
  };
}

module.exports = { ration };
