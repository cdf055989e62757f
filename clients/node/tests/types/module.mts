// Only compiled: the declarations, as an ES module uses them.

import express from 'express';
import Fastify from 'fastify';
import { Hono } from 'hono';
import { Ration, RationDenied, type Decision } from 'ration-client';
import { ration as forExpress } from 'ration-client/express';
import { ration as forFastify } from 'ration-client/fastify';
import { ration as forHono } from 'ration-client/hono';

const client = new Ration({ url: process.env.URL, timeout: 200 });
(await client.check({ user: 'ann', tokens: 3 }, { cost: 2 })) satisfies Decision;
(await client.turn({}, { maxWait: 5000 }, async (turn) => turn.decision.delay)) satisfies number;
client.turn({}, () => fetch('')).catch((error) => error instanceof RationDenied && error.decision.retryAfter);

express().use(forExpress()).get('/:id', forExpress({ cost: 2 }), (request) => request.ration.settle(1));
Fastify()
  .addHook('onRequest', forFastify({ attributes: (request) => ({ user: request.id }) }))
  .get<{ Params: { id: string } }>('/:id', { preHandler: forFastify() }, (request) => request.ration.decision);
new Hono()
  .use(forHono({ attributes: (c) => ({ ip: c.req.header('X-Real-IP') }) }))
  .get('/', (c) => c.json(c.get('ration').decision?.remaining ?? null));

// @ts-expect-error An attribute is no list.
client.check({ user: ['ann'] });
// @ts-expect-error A pause needs its rules.
client.pause({}, { duration: 5 });
// @ts-expect-error The option is failClosed.
forExpress({ fail_closed: true });
// @ts-expect-error The request has the framework's type.
forFastify({ attributes: (request) => ({ user: request.absent }) });
