/* What middleware does with the ticket of a request. */

import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { PassThrough } from 'node:stream';
import { test } from 'node:test';
import { FRAMEWORKS, startApp } from './support/apps.mjs';
import { eventually } from './support/helpers.mjs';
import { startServer } from './support/server.mjs';
import { startTap } from './support/tap.mjs';

const RULES = [
  { name: 'slots', algorithm: 'concurrency', limit: 50, hold_for: '1h' },
  { name: 'short', algorithm: 'concurrency', limit: 1, hold_for: '3s' },
  { name: 'tokens', limit: '1/day', burst: 1000, reserve: true },
  { name: 'queue', algorithm: 'leaky_bucket', limit: '1/h', burst: 5 },
].map((rule) => ({ ...rule, key: ['key'] }));

/** Sends requests on one connection, and gives a function that hangs up and waits until the app knows. */
async function call(app, count = 1) {
  const socket = net.connect(new URL(app.url).port, '127.0.0.1');
  const [accepted] = await once(app.server, 'connection');
  socket.write('GET /api/a HTTP/1.1\r\nHost: app\r\n\r\n'.repeat(count));
  return () => new Promise((resolve) => {
    accepted.once('close', resolve);
    socket.destroy();
  });
}

test('a ticket', { concurrency: true }, async (t) => {
  const server = await startServer(t, RULES);
  const client = server.client();
  const cases = [];
  const it = (name, body) => FRAMEWORKS.forEach((framework) => cases.push(t.test(`${framework}: ${name}`, (t) => {
    const key = { key: t.name };
    return body({
      t,
      key,
      start: (options, handle) => startApp(t, framework, { client, attributes: () => key, ...options }, handle),
      comesTo: (rule, count) => eventually(async () => await server.used(rule, key) === count),
    });
  })));

  it('ends with the response, also if the handler throws', async ({ key, start, comesTo }) => {
    const app = await start({ rules: ['slots', 'tokens'], cost: 20 }, async (pass, header) => {
      assert.equal(await server.used('slots', key), 20);
      if (header('x-used')) pass.settle(Number(header('x-used')));
      if (header('x-throw')) throw new Error('thrown');
      return 'ok';
    });
    for (const [headers, status, total] of [[{}, 200, 20], [{ 'X-Used': 3 }, 200, 23],
      [{ 'X-Throw': 1 }, 500, 43], [{ 'X-Throw': 1, 'X-Used': 4 }, 500, 47]]) {
      assert.equal((await app.fetch('/api/a', headers)).status, status);
      await comesTo('slots', 0);
      await comesTo('tokens', total);
    }
  });

  it('is released at a hang-up, and can be settled after it', async ({ start, comesTo }) => {
    const passes = [];
    const app = await start({ rules: ['slots', 'tokens'] }, (pass) => new Promise(() => passes.push(pass)));
    const hangUp = await call(app, 15);
    await eventually(() => passes.length === 15);
    await comesTo('slots', 15);
    await hangUp();
    await comesTo('slots', 0);
    passes[0].settle(101);
    await comesTo('tokens', 115);
  });

  it('is released at a hang-up during the check', async ({ t, start, comesTo }) => {
    const tap = await startTap(t, server);
    const held = new Promise((resolve) => { tap.proceed = resolve; });
    tap.onAnswer = () => held;
    const app = await start({ client: server.client({ url: tap.url }), rules: ['slots'] });
    const hangUp = await call(app);
    await comesTo('slots', 1);
    await hangUp();
    tap.proceed();
    await comesTo('slots', 0);
    assert.deepEqual([app.handledCount, app.errors], [0, []]);
  });

  it('is cancelled at a hang-up during the delay', async ({ key, start, comesTo }) => {
    await client.check(key, { rules: ['queue'] });
    const app = await start({ rules: ['slots', 'tokens', 'queue'] });
    const hangUp = await call(app);
    await comesTo('slots', 1);
    await hangUp();
    await comesTo('slots', 0);
    await comesTo('tokens', 0);
    assert.deepEqual([app.handledCount, app.errors], [0, []]);
  });

  it('is renewed while a stream outlasts hold_for', async ({ key, start }) => {
    const stream = new PassThrough();
    stream.write('start ');
    const app = await start({ rules: ['short'] }, () => stream);
    const response = await fetch(`${app.url}/api/a`);
    const witness = { key: `${key.key}, not renewed` };
    await client.check(witness, { rules: ['short'] });
    await eventually(async () => await server.used('short', witness) === 0);
    assert.equal(await server.used('short', key), 1);
    stream.end('end');
    assert.equal(await response.text(), 'start end');
    await eventually(async () => await server.used('short', key) === 0);
  });

  await Promise.all(cases);
});
