import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { RationError } from 'ration-client';
import { eventually, times } from './support/helpers.mjs';
import { startServer } from './support/server.mjs';
import { startTap } from './support/tap.mjs';

const RULES = [
  { name: 'user', match: { kind: 'user' }, key: ['user'], limit: '5/day', message: 'Slow down' },
  { name: 'tokens', match: { kind: 'model' }, limit: '100/day', reserve: true },
  { name: 'slots', match: { kind: 'model' }, algorithm: 'concurrency', limit: 1 },
  { name: 'search', match: { kind: 'search' }, limit: '1000/s', adaptive: { min: '10/s', target_latency: '10ms' } },
];

test('the client', async (t) => {
  const server = await startServer(t, RULES);
  const client = server.client();
  const ann = { kind: 'user', user: 'ann' };

  await t.test('checks, peeks, charges, refunds, pauses and resets', async () => {
    const first = await client.check(ann, { cost: 2 });
    assert.deepEqual([first.allowed, first.status, first.remaining, first.retryAfter], [true, 200, 3, 0]);
    assert.deepEqual(first.rules,
      [{ name: 'user', limit: 5, used: 2, remaining: 3, retryAfter: 0, resetAfter: first.resetAfter }]);
    assert.equal(first.headers['RateLimit-Policy'], '"user";q=5;w=86400');
    assert.match(inspect(first), /name: 'user'.*RateLimit-Policy/s);
    assert.equal((await client.peek(ann, { cost: 4 })).allowed, false);
    assert.equal((await client.charge(ann, { cost: 4 })).rules[0].used, 6);

    const denial = await client.check(ann);
    assert.deepEqual([denial.allowed, denial.status, denial.reason, denial.message, denial.deniedBy],
      [false, 429, 'limit', 'Slow down', ['user']]);
    assert.equal(denial.headers['Retry-After'], String(Math.ceil(denial.retryAfter)));
    assert.equal((await client.check(ann, { rules: ['slots'] })).remaining, null);

    assert.equal((await client.refund(ann, { cost: 3 })).remaining, 2);
    await client.pause(ann, { rules: ['user'], duration: '1h' });
    assert.equal((await client.check(ann)).reason, 'paused');
    await client.reset(ann, { rules: ['user'] });
    assert.equal((await client.check(ann)).remaining, 4);
  });

  await t.test('renews, releases and settles', async () => {
    const model = { kind: 'model' };
    const { ticket } = await client.check(model, { cost: 1 });
    assert.deepEqual([(await client.renew(ticket)).allowed, await server.used('slots', model)], [true, 1]);
    await client.release(ticket);
    assert.equal(await server.used('slots', model), 0);
    await client.settle(ticket, 30);
    assert.equal(await server.used('tokens', model), 30);
    assert.equal((await client.settle(ticket, 30)).reason, 'expired');
  });

  await t.test('reports', () => eventually(async () => {
    await Promise.all(times(20, () => client.report({ kind: 'search' }, { latency: 2, ok: false })));
    return (await client.peek({ kind: 'search' })).rules[0].limit < 1000;
  }));

  await t.test('sends any plain value as its text', async () => {
    const pairs = [[7, '7'], [1e20, '100000000000000000000'], [2n ** 70n, `${2n ** 70n}`], [true, 'true'],
      [null, ''], ['\ud800', '\ufffd'], ['"\r\n\0é😀', '"\r\n\0é😀']];
    for (const [value, text] of pairs) {
      await client.check({ kind: 'user', user: value, unset: undefined });
      assert.equal(await server.used('user', { kind: 'user', user: text }), 1, text);
    }
  });

  await t.test('lets no bad call spoil those that travel with it', async (t) => {
    const tap = await startTap(t, server);
    const client = server.client({ url: tap.url });
    const bob = { kind: 'user', user: 'bob' };
    const mistakes = [
      [client.check(bob, { rules: ['absent'] }), RationError, /absent/],
      [client.check(bob, { cost: 1.5 }), RationError, /whole number/],
      [client.check(bob, { cost: NaN }), RationError, /cost/],
      [client.check(bob, { cost: 1e20 }), RationError, /"cost" is out of range/],
      [client.check(bob, { cost: times(40, () => 0).reduce((inner) => [inner]) }), RationError, /"cost"/],
      [client.check(bob, { rules: times(21_000, () => []) }), RationError, /"rules"/],
      [client.pause(bob, { rules: ['user'], duration: 1e20 }), RationError, /"duration"/],
      [client.check({ 'a\0': 1 }), RationError, /name must be valid/],
      [client.check({ '\ud800': 1 }), RationError, /name must be valid/],
      [client.release('\ud800'), RationError, /"ticket"/],
      [client.check(Promise.resolve(bob)), TypeError, /must be an object/],
      [client.check(bob, { cost: 1n }), RationError, /"cost".*wrong type/],
      [client.check(bob, { rules: ['\ud800'] }), RationError, /./],
      [client.check({ ...bob, long: 'x'.repeat(9000) }), RationError, /8 KiB/],
      [client.check({ ...bob, huge: 'é'.repeat(600_000) }), RationError, /too large/],
      [client.check({ user: ['a', 'b'] }), TypeError, /"user" must be a string/],
      [client.check('bob'), TypeError, /must be an object/],
      [client.check(new Map()), TypeError, /must be an object/],
      [client.check(bob, 2), TypeError, /options of check must be an object/],
      [client.charge(bob, { idempotency_key: 'mine' }), TypeError, /no option "idempotency_key"/],
      [client.settle('ticket'), TypeError, /true cost/],
      [client.release('damaged'), RationError, /ticket/],
    ].map(([call, Kind, message]) => assert.rejects(call, (error) => {
      assert.match(error.message, message);
      return error instanceof Kind;
    }));
    assert.equal((await client.check(bob)).remaining, 4);
    await Promise.all(mistakes);
    assert.equal(tap.batches.length, 1);
  });

  await t.test('reads a plain yes by a shortcut, to the same result', async (t) => {
    const tap = await startTap(t, server);
    const parse = t.mock.method(JSON, 'parse');
    assert.equal((await client.peek({ kind: 'user' })).allowed, true);
    assert.equal(parse.mock.callCount(), 0);

    const tapped = server.client({ url: tap.url });
    const ask = () => Promise.allSettled([1, 9, 9, 1, 1, 0.5, 1, 9].flatMap((cost) => [
      tapped.peek({ kind: 'user', user: 'new' }, { cost }),
      tapped.peek({}, { rules: cost === 9 ? [',{"allowed":true,'] : undefined }),
    ])).then((outcomes) => outcomes.map(({ value, reason }) => reason?.message ?? structuredClone(value)));
    const quick = await ask();
    tap.reword = (bytes) => JSON.stringify(JSON.parse(bytes), null, 1);
    assert.deepEqual(quick, await ask());
    assert.deepEqual([quick[0].rules[0].name, quick[0].headers['RateLimit-Policy']], ['user', '"user";q=5;w=86400']);
  });

  await t.test('ends the calls that were made before it closes', async () => {
    const closing = server.client();
    const calls = times(100, (index) => closing.check({ kind: 'user', user: `c${index}` }));
    await closing.close();
    assert.ok((await Promise.all(calls)).every((decision) => decision.allowed));
    await assert.rejects(closing.check(ann), { name: 'RationUnavailable', message: /closed/ });
  });
});
