import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { RationUnavailable } from 'ration-client';
import { eventually, times } from './support/helpers.mjs';
import { startServer } from './support/server.mjs';
import { startTap } from './support/tap.mjs';

test('batches', async (t) => {
  const server = await startServer(t, [{ name: 'all', key: ['key'], limit: '1/day', burst: 100_000 }]);
  async function connect(t) {
    const tap = await startTap(t, server);
    return { tap, client: server.client({ url: tap.url }) };
  }

  await t.test('calls of one tick travel together, over a kept connection and with no keys', async (t) => {
    t.mock.method(performance, 'now', () => 0);
    const { tap, client } = await connect(t);
    for (const round of [0, 1, 2]) {
      const decisions = await Promise.all(times(20, () => client.check({ key: 'tick' })));
      assert.deepEqual(decisions.map(({ rules }) => rules[0].used), times(20, (index) => 20 * round + index + 1));
    }
    assert.deepEqual([tap.batches.map((batch) => batch.length), tap.connectionCount], [[20, 20, 20], 1]);
    assert.ok(tap.items().every((item) => !item.idempotency_key));
  });

  await t.test('the start of a burst leaves early', async (t) => {
    const { tap, client } = await connect(t);
    await Promise.all(times(500, () => client.peek()));
    assert.deepEqual(tap.batches.map((batch) => batch.length).sort(), [32, 32, 32, 404]);
  });

  await t.test("many or large calls stay within the server's limits, and each gets its own answer", async () => {
    const client = server.client();
    const padding = 'é'.repeat(4000);
    for (const [count, more] of [[3000, {}], [400, { padding }]]) {
      const calls = times(count, (cost) => client.check({ key: `${count}-${cost}`, ...more }, { cost }));
      assert.deepEqual((await Promise.all(calls)).map(({ rules }) => rules[0].used), times(count, (cost) => cost));
    }
  });

  await t.test('a slow server gets few connections', async (t) => {
    const { tap, client } = await connect(t);
    const held = new Promise((resolve) => { tap.proceed = resolve; });
    tap.onAnswer = () => held;
    const calls = [];
    while (calls.length < 30) await setImmediate(calls.push(client.check({ key: 'slow' })));
    await eventually(() => tap.batches.length >= 8);
    tap.proceed();
    await Promise.all(calls);
    assert.deepEqual([tap.connectionCount, tap.batches.length], [8, 9]);
  });

  await t.test('over a connection that has rested, a call is sent again and counts once', async (t) => {
    const { tap, client } = await connect(t);
    // The rest counts from the request, as a busy process may read the answer long after it was sent.
    const now = t.mock.method(performance, 'now', () => 0);
    tap.onAnswer = () => now.mock.mockImplementation(() => 900);
    await client.peek();
    tap.breakNext();
    const attributes = { key: 'stale' };
    await Promise.all([client.check(attributes), client.check(attributes), client.charge(attributes), client.peek()]);
    const [, first, second] = tap.batches.map((batch) => batch.map((item) => item.idempotency_key));
    assert.deepEqual(first, second);
    assert.match(first.join(), /^([-\da-f]{36},){3}$/);
    assert.equal(await server.used('all', { key: 'stale' }), 3);
  });

  await t.test('without a key it is not sent again, and one broken connection is no outage', async (t) => {
    t.mock.method(performance, 'now', () => 0);
    const { tap, client } = await connect(t);
    await client.peek();
    tap.breakNext();
    const [check, peek] = await Promise.allSettled([client.check({ key: 'fresh' }), client.peek({ key: 'fresh' })]);
    assert.ok(check.reason instanceof RationUnavailable);
    assert.equal(peek.value.rules[0].used, 1);
    tap.breakNext();
    await assert.rejects(client.check({ key: 'fresh' }), RationUnavailable);
    assert.equal((await client.check({ key: 'fresh' })).rules[0].used, 3);
  });
});
