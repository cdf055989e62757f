import assert from 'node:assert/strict';
import http from 'node:http';
import { test } from 'node:test';
import { RationDenied, RationUnavailable } from 'ration-client';
import { eventually, listen } from './support/helpers.mjs';
import { startServer } from './support/server.mjs';
import { startTap } from './support/tap.mjs';

const RULES = [
  { name: 'rate', limit: '1/300ms' },
  { name: 'leaky', algorithm: 'leaky_bucket', limit: '1/300ms', burst: 5 },
  { name: 'queue', algorithm: 'leaky_bucket', limit: '1/h', burst: 5 },
  { name: 'slots', algorithm: 'concurrency', limit: 1, hold_for: '1h' },
  { name: 'short', algorithm: 'concurrency', limit: 1, hold_for: '3s' },
  { name: 'tokens', limit: '1/day', burst: 1000, reserve: true },
  { name: 'named', limit: '1/day', burst: 1000, reserve: true, cost: 'size' },
  { name: 'vendor', algorithm: 'sliding_log', limit: '1000/day' },
].map((rule) => ({ ...rule, key: ['key'] }));

const never = () => assert.fail('the work ran');

test('a turn', { concurrency: true }, async (t) => {
  const server = await startServer(t, RULES);
  const client = server.client();
  const cases = [];
  const it = (name, body) => cases.push(t.test(name, (t) => body({ key: name }, t)));

  for (const rule of ['rate', 'leaky']) {
    it(`waits under the rule ${rule}, and gives the result`, async (key) => {
      const startMs = performance.now();
      await client.check(key, { rules: [rule] });
      assert.ok(await client.turn(key, { rules: [rule] }, () => performance.now()) - startMs >= 299);
    });
  }

  it('takes a slot soon after it is released', async (key, t) => {
    const tap = await startTap(t, server);
    const { ticket } = await client.check(key, { rules: ['slots'] });
    const turn = server.client({ url: tap.url }).turn(key, { rules: ['slots'], maxWait: 30_000 }, () => 'ran');
    await eventually(() => tap.batches.length > 1);
    await client.release(ticket);
    assert.equal(await turn, 'ran');
    assert.equal(await server.used('slots', key), 0);
  });

  it('gives up if no wait helps, or none that is short enough', async (key) => {
    const isDenied = (error) => error instanceof RationDenied && error.decision.rules.length > 0;
    await assert.rejects(client.turn(key, { rules: ['rate'], cost: 2 }, never), isDenied);
    await client.check(key, { rules: ['tokens'], cost: 1000 });
    await assert.rejects(client.turn(key, { rules: ['tokens'], maxWait: 3_600_000 }, never), isDenied);
    await client.check(key, { rules: ['slots', 'queue'] });
    await assert.rejects(client.turn(key, { rules: ['slots'], maxWait: 100 }, never), isDenied);
    await assert.rejects(client.turn(key, { rules: ['queue'], maxWait: 60_000 }, never), isDenied);
  });

  it('ends its wait or its delay at a signal, and gives the estimate back', async (key) => {
    await client.check(key, { rules: ['queue'] });
    await client.pause(key, { rules: ['vendor'], duration: '30d' });
    for (const rules of [['vendor'], ['queue', 'tokens', 'slots']]) {
      await assert.rejects(client.turn(key, { rules, signal: AbortSignal.timeout(200) }, never),
        { name: 'TimeoutError' });
    }
    assert.deepEqual([await server.used('tokens', key), await server.used('slots', key)], [0, 0]);
  });

  it('settles the true cost, also if the work throws', async (key) => {
    const options = { rules: ['tokens'], cost: 100 };
    await client.turn(key, options, (turn) => turn.settle(7));
    assert.equal(await server.used('tokens', key), 7);
    await assert.rejects(client.turn(key, options, (turn) => {
      turn.settle(3);
      throw new RangeError();
    }), RangeError);
    assert.equal(await server.used('tokens', key), 10);
    await client.turn(key, options, () => {});
    assert.equal(await server.used('tokens', key), 110);
    await client.turn({ ...key, size: 50 }, { rules: ['named'] }, (turn) => turn.settle({ size: 5 }));
    assert.equal(await server.used('named', { ...key, size: 0 }), 5);
  });

  it('frees its slot and keeps its result if the true cost is refused', async (key) => {
    const logs = [];
    const logging = server.client({ log: (line) => logs.push(line) });
    assert.equal(await logging.turn(key, { rules: ['tokens', 'slots'] }, (turn) => turn.settle(0.5) ?? 'kept'), 'kept');
    assert.match(logs.join(), /could not settle.*whole number/);
    assert.equal(await server.used('slots', key), 0);
  });

  it('renews its ticket for as long as the work lasts', async (key) => {
    await client.turn(key, { rules: ['short'] }, async () => {
      const witness = { key: 'not renewed' };
      await client.check(witness, { rules: ['short'] });
      await eventually(async () => await server.used('short', witness) === 0);
      assert.equal(await server.used('short', key), 1);
    });
    assert.equal(await server.used('short', key), 0);
  });

  it("passes a vendor's Retry-After on", async (_, t) => {
    const vendor = await listen(t, http.createServer((request, response) => {
      response.writeHead(Number(request.url.slice(1)), { 'Retry-After': '600' }).end();
    }));
    const date = new Date(Date.now() + 600_000).toUTCString();
    const quiet = server.client({ log: () => assert.fail('a broken logger') });
    const warn = t.mock.method(console, 'warn', () => {});
    const works = [
      [true, () => fetch(`${vendor}/429`)],
      [true, () => Promise.reject({ response: { status: 503, headers: { 'retry-after': date } } })],
      [true, (turn) => turn.pause(600)],
      [false, (turn) => turn.pause(600, ['tokens'])],
      [false, () => fetch(`${vendor}/202`)],
      [false, (turn) => turn.pause(null)],
      [false, (turn) => turn.pause('soon')],
    ];
    for (const [key, [isPaused, work]] of works.entries()) {
      await quiet.turn({ key }, { rules: ['vendor'] }, work).catch((error) => assert.ok(error.response));
      const { reason, retryAfter } = await client.peek({ key }, { rules: ['vendor'] });
      assert.deepEqual([reason, retryAfter > 500], [isPaused ? 'paused' : undefined, isPaused], `${work}`);
    }
    assert.match(warn.mock.calls[0].arguments[0], /could not pause.*soon/);
  });

  it('does not run if Ration is unavailable', (key) => (
    assert.rejects(server.client({ url: `${server.url}-absent` }).turn(key, never), RationUnavailable)));

  await Promise.all(cases);
});
