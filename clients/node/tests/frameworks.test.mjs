/* What only one framework has. */

import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { test } from 'node:test';
import express from 'express';
import Fastify from 'fastify';
import { Hono } from 'hono';
import { ration as forExpress } from 'ration-client/express';
import { ration as forFastify } from 'ration-client/fastify';
import { ration as forHono } from 'ration-client/hono';
import { eventually, listen, PATIENT_MS } from './support/helpers.mjs';
import { startServer } from './support/server.mjs';
import { startTap } from './support/tap.mjs';

test('frameworks', async (t) => {
  const server = await startServer(t, [
    { name: 'slots', key: ['ip'], algorithm: 'concurrency', limit: 9, hold_for: '1h' },
    { name: 'none', match: { path: '/closed' }, limit: '0/s' },
  ]);
  const client = server.client();

  await t.test('Express on a Unix socket has no address', async (t) => {
    const app = express().use(forExpress({ client })).get('/', async (request, response) => {
      response.json(await server.used('slots'));
    }).listen(`${server.socketPath}-app`);
    t.after(() => app.close());
    const [response] = await once(http.get({ socketPath: app.address(), agent: false }), 'response');
    assert.equal(JSON.parse(await response.toArray()), 1);
    await eventually(async () => await server.used('slots') === 0);
  });

  await t.test('middlewares with the same settings share a connection', async (t) => {
    const tap = await startTap(t, server);
    const limit = () => forExpress({ url: tap.url, timeout: PATIENT_MS, rules: ['none'] });
    await fetch(await listen(t, http.createServer(express().use(limit(), limit()))));
    assert.deepEqual([tap.batches.length, tap.connectionCount], [2, 1]);
  });

  await t.test('Express does not take what `attributes` throws for a word to go on', async (t) => {
    const app = express().set('env', 'test').use(forExpress({ client, attributes: () => Promise.reject() }));
    assert.equal((await fetch(await listen(t, http.createServer(app)))).status, 500);
  });

  await t.test("Fastify's inject works, and register says what to write", async () => {
    const app = Fastify().get('/', { preHandler: forFastify({ client }) }, async () => 'ok');
    assert.match((await app.inject('/')).headers.ratelimit, /"slots";r=8/);
    await eventually(async () => await server.used('slots', { ip: '127.0.0.1' }) === 0);
    await assert.rejects(Fastify().register(forFastify({ client })).ready(), /addHook/);
  });

  await t.test('Fastify runs no handler for a denied client that hangs up before the reply is written', async (t) => {
    const events = [];
    const app = Fastify().addHook('onRequest', forFastify({ client })).get('/closed', async () => events.push('ran'));
    app.addHook('onSend', async (request, reply) => {
      socket.destroy();
      await once(reply.raw, 'close');
      await client.peek();
      events.push('sent');
    });
    const socket = net.connect(new URL(await listen(t, (await app.ready()).server)).port, '127.0.0.1');
    socket.write('GET http://app/closed?x HTTP/1.1\r\nHost: app\r\n\r\n');
    await eventually(() => events.length);
    assert.deepEqual(events, ['sent']);
  });

  await t.test("Hono's app.request works", async () => {
    const app = new Hono().use(forHono({ client })).get('/', async (c) => c.json(await server.used('slots')));
    assert.equal(await (await app.request('/')).json(), 1);
    assert.equal(await server.used('slots'), 0);
    assert.equal((await app.request('/closed')).status, 429);
  });
});
