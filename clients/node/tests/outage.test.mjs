import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { describe, it } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Ration, RationError, RationUnavailable } from 'ration-client';
import { eventually, PATIENT_MS, settlesAtOnce, times } from './support/helpers.mjs';
import { startServer } from './support/server.mjs';
import { startTap } from './support/tap.mjs';

const SLOTS = [{ name: 'slots', algorithm: 'concurrency', limit: 100, hold_for: '1h' }];
const USERS = [
  { name: 'user', key: ['user'], limit: '1/day', burst: 3, message: 'Slow down' },
  { name: 'brief', match: { kind: 'brief' }, limit: '1/2s' },
];

const answers = (client) => client.peek().then(() => true, () => false);

describe('an outage', { concurrency: true }, () => {
  it('costs one timeout if the server hangs, and tickets that come late are released', async (t) => {
    const server = await startServer(t, SLOTS);
    const tap = await startTap(t, server);
    const client = server.client({ url: tap.url, timeout: 1000 });
    await server.freeze();
    const startMs = performance.now();
    const calls = [];
    while (calls.length < 20) await setImmediate(calls.push(assert.rejects(client.check(), /within 1000 ms/)));
    // Steps of a timer, unlike the clock, leave out the time in which a loaded machine runs others.
    let stepCount = 0;
    const stepper = setInterval(() => stepCount++, 50);
    await Promise.all(calls).finally(() => clearInterval(stepper));
    assert.ok(performance.now() - startMs > 990 && stepCount < 26, `${stepCount}`);
    assert.ok(await settlesAtOnce(client.check()));
    await assert.rejects(client.check(), RationUnavailable);

    server.thaw();
    await eventually(() => tap.items().filter((item) => item.op === 'release').length >= 8);
    await eventually(async () => await server.used('slots') === 0 && answers(client));
  });

  it('ends when the server is back, with no call to find that out', async (t) => {
    const server = await startServer(t, USERS);
    const tap = await startTap(t, server);
    const [client, proxied] = [server.client(), server.client({ url: tap.url })];
    await client.peek();
    await server.kill();
    await assert.rejects(client.peek(), { name: 'RationUnavailable', message: /unix:.*ECONNREFUSED/ });
    await assert.rejects(proxied.check(), { name: 'RationUnavailable', message: /502/ });
    tap.onAnswer = () => { tap.wasAsked = true; };
    await server.start();
    await eventually(() => tap.wasAsked);
    await eventually(async () => await answers(client) && answers(proxied));
  });

  it('leaves the denied denied', async (t) => {
    const server = await startServer(t, USERS);
    const client = server.client();
    const long = 'x'.repeat(5000);
    for (const user of ['ann', 'bob', 'eve', long, undefined]) {
      await client.check({ user }, { cost: 2 });
      assert.equal((await client.check({ user, path: '/a' }, { cost: 2 })).allowed, false);
    }
    await client.check({ user: 'ann' }, { cost: 3 });
    await client.check({ user: 'never' }, { cost: 4 });
    await client.reset({ user: 'eve' }, { rules: ['user'] });
    await client.check({ user: 'eve' }, { cost: 2 });
    const brief = () => client.check({ kind: 'brief' }, { rules: ['brief'] });
    await eventually(async () => !(await brief()).allowed);
    await server.kill();
    await client.peek().catch(() => {});

    const denial = await client.check({ user: 'ann', path: '/b' }, { cost: 2 });
    assert.deepEqual([denial.allowed, denial.remembered, denial.status, denial.message],
      [false, true, 429, 'Slow down']);
    assert.ok(denial.retryAfter > 86_000 && denial.retryAfter < 86_400);
    assert.deepEqual(denial.headers,
      { 'Retry-After': String(Math.ceil(denial.retryAfter)), 'RateLimit-Policy': '"user";q=1;w=86400' });
    assert.equal((await client.peek({ user: 'ann' }, { cost: 2 })).remembered, true);
    assert.ok((await client.check({ user: 'ann' }, { cost: 3 })).retryAfter > 86_400);
    for (const user of ['bob', long, null]) assert.equal((await client.check({ user }, { cost: 9 })).allowed, false);
    assert.equal((await client.check({ user: 'never' }, { cost: 4 })).retryAfter, null);

    for (const [user, options] of [['ann', { cost: 1 }], ['ann', { cost: 2, rules: ['brief'] }],
      ['eve', { cost: 2 }], ['new', { cost: 2 }], [`${long}y`, { cost: 2 }]]) {
      await assert.rejects(client.check({ user }, options), RationUnavailable);
    }
    for (const cost of [-1, 'two', true]) await assert.rejects(client.check({ user: 'ann' }, { cost }), RationError);
    await eventually(() => brief().then(() => false, (error) => error instanceof RationUnavailable));

    await server.start();
    await eventually(async () => (await client.check({ user: 'ann' }, { cost: 2 })).allowed);
  });

  it('keeps the end of a ticket for afterwards', async (t) => {
    const server = await startServer(t, SLOTS);
    const tap = await startTap(t, server);
    const client = server.client({ url: tap.url });
    const { ticket } = await client.check();
    await client.turn({}, async (turn) => {
      turn.settle(1.5); // which the server will refuse
      tap.onAnswer = (socket) => socket.destroy();
      await assert.rejects(client.peek(), RationUnavailable);
    });
    await assert.rejects(client.release(ticket), RationUnavailable);
    assert.equal(await server.used('slots'), 2);
    tap.onAnswer = undefined;
    await eventually(async () => await server.used('slots') === 0);

    // As when the server's store has failed
    await client.turn({}, (turn) => {
      tap.reword = () => '[{"status":503,"detail":"not recorded"}]';
      turn.settle(5);
    });
    tap.reword = undefined;
    await eventually(() => tap.items().filter((item) => item.cost === 5).length === 2);
  });

  it('is not ended by an answer that comes too late', async (t) => {
    const tap = await startTap(t, await startServer(t, SLOTS));
    const client = new Ration({ url: tap.url, timeout: 1000 });
    const held = [];
    tap.onAnswer = () => new Promise((resolve) => held.push(resolve));
    await assert.rejects(client.check(), RationUnavailable);
    (await eventually(() => held[0]))();
    await eventually(() => held.length > 1);
    assert.deepEqual([await settlesAtOnce(client.peek()), tap.batches[1]], [true, []]);
    await client.close();
  });

  it('does not make a turn sleep until a slot would have run out', async (t) => {
    const server = await startServer(t, SLOTS);
    const tap = await startTap(t, server);
    const { ticket } = await server.client().check({}, { cost: 100 });
    const turn = server.client({ url: tap.url }).turn({}, { maxWait: 60_000 }, () => 'ran');
    await eventually(() => tap.batches.length > 1);
    tap.onAnswer = (socket) => socket.destroy();
    await Promise.race([turn, eventually(() => tap.batches.some((batch) => !batch.length))]);
    tap.onAnswer = undefined;
    await server.client().release(ticket);
    assert.equal(await turn, 'ran');
  });

  it('is not what running out of files is', async (t) => {
    const server = await startServer(t, USERS, '--http', '127.0.0.1:0');
    const script = `const fs = require('node:fs'), files = [];
      const client = new (require('ration-client').Ration)({ url: process.argv[1], timeout: ${PATIENT_MS} });
      try { for (;;) files.push(fs.openSync('/dev/null')); } catch {}
      client.check().catch(async (error) => {
        files.forEach((file) => fs.closeSync(file));
        console.log(error.name, String(error.status), String((await client.check()).allowed));
      });`;
    for (const url of [server.url, server.url.replace('127.0.0.1', 'localhost')]) {
      const words = ['-c', 'ulimit -n 64 && exec "$@"', 'sh', process.execPath, '-e', script, url];
      const { stdout } = await promisify(execFile)('sh', words, { cwd: import.meta.dirname, timeout: PATIENT_MS });
      assert.equal(stdout, 'RationError 503 true\n');
    }
  });

  it('does not keep a process alive, and neither does a kept connection', async (t) => {
    const server = await startServer(t, SLOTS);
    const script = `const client = new (require('ration-client').Ration)({ timeout: +process.argv[1] });
      client.turn({}, () => 'done').then(console.log, (error) => console.log(error.name));`;
    const run = async (timeout, url = server.url, more = '') => (
      await promisify(execFile)(process.execPath, ['-e', script + more, `${timeout}`], {
        cwd: import.meta.dirname, env: { ...process.env, RATION_SERVER: url }, timeout: PATIENT_MS,
      })).stdout;
    const tap = await startTap(t, server);
    tap.onAnswer = (socket) => (tap.batches.length > 1 ? new Promise(() => {}) : socket.destroy());
    const withProbe = run(3_600_000, tap.url, 'setTimeout(() => {}, 600);');
    assert.equal(await run(3_600_000), 'done\n');
    assert.equal(await withProbe, 'RationUnavailable\n');
    await server.freeze();
    assert.equal(await run(100), 'RationUnavailable\n');
  });
});

it('the memory of denials is bounded, and keeps the latest', async (t) => {
  const server = await startServer(t, USERS);
  const client = server.client();
  for (const block of times(11, (index) => 1000 * index)) {
    await Promise.all(times(1000, (index) => client.check({ user: block + index }, { cost: 4 })));
  }
  await server.kill();
  await assert.rejects(client.check({ user: 0 }, { cost: 4 }), RationUnavailable);
  for (const user of [2000, 10_999]) assert.equal((await client.check({ user }, { cost: 4 })).remembered, true);
});

it('a blocked event loop is not taken for an outage', async (t) => {
  const client = (await startServer(t, USERS)).client({ timeout: 1000 });
  const call = client.check({ user: 'ann' });
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);
  assert.equal((await call).allowed, true);
});
