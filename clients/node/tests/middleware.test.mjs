import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { describe, it } from 'node:test';
import { FRAMEWORKS, headerOf, startApp } from './support/apps.mjs';
import { eventually } from './support/helpers.mjs';
import { startServer } from './support/server.mjs';
import { startTap } from './support/tap.mjs';

const RULES = [
  { name: 'user', key: ['user'], limit: '2/day', message: 'Slow "down"' },
  { name: 'leaky', algorithm: 'leaky_bucket', limit: '1/300ms', burst: 5 },
];

const byUser = { rules: ['user'], attributes: async (request) => ({ user: headerOf(request, 'x-user') }) };

for (const framework of FRAMEWORKS) {
  describe(framework, { concurrency: true }, () => {
    it('limits each address under --limit, with no option but the URL', async (t) => {
      const server = await startServer(t, null, '--limit', '2/day', '--http', '127.0.0.1:0', '--legacy-headers');
      const app = await startApp(t, framework, { url: server.url }, (pass) => `${pass.decision.remaining} left`);
      const [first, , third] = [await app.fetch('/api/a'), await app.fetch('/api/b'), await app.fetch('/api/c')];
      assert.deepEqual([first.status, first.body, third.status, app.handledCount], [200, '1 left', 429, 2]);
      assert.equal(first.headers.get('RateLimit-Policy'), '"default";q=2;w=86400');
      assert.match(first.headers.get('RateLimit'), /^"default";r=1;/);
      assert.equal(first.headers.get('X-RateLimit-Remaining'), '1');
      assert.ok(third.headers.get('Retry-After') > 43_000);
      assert.equal(await server.used('default', { ip: '::ffff:127.0.0.1' }), 2);
      assert.equal(await server.used('default', { ip: '192.0.2.1' }), 0);

      // A socket that has been reset no longer tells its address.
      const socket = net.connect(new URL(app.url).port, '127.0.0.1');
      const [[accepted]] = await Promise.all([once(app.server, 'connection'), once(socket, 'connect')]);
      socket.write('POST /api/a HTTP/1.1\r\nHost: app\r\n\r\n');
      socket.resetAndDestroy();
      await eventually(() => accepted.closed);
      assert.equal((await app.fetch('/api/a')).status, 429);
      assert.deepEqual([app.handledCount, await server.used('default'), app.errors], [2, 0, []]);
    });

    it('sends the attributes, denies with the message, and waits out a delay', async (t) => {
      const server = await startServer(t, RULES);
      const tap = await startTap(t, server);
      const app = await startApp(t, framework, { url: tap.url, ...byUser, cost: () => 2 });
      const headers = { 'X-User': 'ann', 'X-Forwarded-For': '192.0.2.1', 'Idempotency-Key': 'mine' };
      await app.fetch('/api/caf%C3%A9/%2541?secret=1', headers, 'DELETE');
      assert.deepEqual(tap.items(), [{
        attributes: { ip: '127.0.0.1', method: 'DELETE', host: '127.0.0.1', path: '/api/caf%C3%A9/%2541', user: 'ann' },
        cost: 2,
        rules: ['user'],
      }]);
      const denial = await app.fetch('/api/a', headers);
      assert.match(denial.headers.get('Content-Type'), /^application\/problem\+json/);
      assert.deepEqual(JSON.parse(denial.body),
        { type: 'about:blank', title: 'Too Many Requests', status: 429, detail: 'Slow "down"' });

      // Hono has no setting for proxies.
      const attributes = (request) => (framework === 'Hono' ? { ip: headerOf(request, 'x-forwarded-for') } : {});
      const behindProxy = await startApp(t, framework, { url: tap.url, attributes, rules: ['leaky'] }, undefined, true);
      const startMs = performance.now();
      await behindProxy.fetch('/api/a', headers);
      await behindProxy.fetch('/api/a');
      assert.ok(performance.now() - startMs >= 299);
      assert.deepEqual(tap.items().slice(-2).map((item) => item.attributes.ip), ['192.0.2.1', '127.0.0.1']);
    });

    it('never fails open on an error', async (t) => {
      const server = await startServer(t, RULES, '--token', 'right');
      const mistakes = [
        [{ token: 'wrong' }, /RationError.*token/],
        [{ rules: ['absent'] }, /RationError.*absent/],
        [{ attributes: () => ({ user: 'x'.repeat(9000) }) }, /RationError.*too long/],
        [{ attributes: () => ({ user: {} }) }, /TypeError/],
        [{ attributes: () => JSON.parse('') }, /SyntaxError/],
      ];
      for (const [options, logged] of mistakes) {
        const app = await startApp(t, framework, { url: server.url, token: 'right', ...options });
        const { status, body } = await app.fetch('/api/a');
        assert.deepEqual([status, app.handledCount], [500, 0]);
        assert.match(app.errors[0].stack, logged);
        if (framework === 'Fastify') assert.doesNotMatch(body, /token|absent/); // It shows the message.
      }
    });

    it('refuses an overlong path or host quietly, even in an outage', async (t) => {
      const server = await startServer(t, RULES);
      const app = await startApp(t, framework, { url: server.url, ...byUser });
      async function status(pathLength, host = 'app') {
        const request = http.get(app.url + '/api/'.padEnd(pathLength, 'x'), { headers: { host }, agent: false });
        return (await once(request, 'response'))[0].resume().statusCode;
      }
      assert.deepEqual([await status(8192), await status(8193), await status(9, 'x'.repeat(8193))], [200, 414, 431]);
      await server.kill();
      assert.deepEqual([await status(8193), app.handledCount, app.errors, app.logs], [414, 1, [], []]);
    });

    it('fails open or closed in an outage, logs it once, and keeps denials', async (t) => {
      const server = await startServer(t, RULES);
      const open = await startApp(t, framework, { url: server.url, ...byUser },
        ({ decision }) => `${decision.uncounted} ${decision.degraded}`);
      const closed = await startApp(t, framework, { url: server.url, ...byUser, failClosed: true });
      const status = async (app, user, path = '/api/a') => (await app.fetch(path, { 'X-User': user })).status;
      for (const logCount of [1, 3]) {
        for (const app of [open, closed]) {
          await eventually(async () => (await app.fetch('/api/a')).headers.has('RateLimit'));
          await eventually(async () => await status(app, 'ann') === 429);
        }
        await server.kill();
        for (const path of ['/api/b', '/api/c']) {
          assert.deepEqual([await status(open, 'eve', path), await status(open, 'ann', path)], [200, 429]);
          assert.deepEqual([await status(closed, 'eve', path), await status(closed, 'ann', path)], [503, 429]);
        }
        assert.equal((await open.fetch('/api/a', { 'X-User': 'eve' })).body, 'true false');
        assert.deepEqual([open.logs.length, closed.logs.length], [logCount, logCount]);
        await server.start();
      }
      assert.match(open.logs.join('\n'), /unavailable.*pass unlimited.*\n.*Ration is back.\n.*unavailable/);
    });
  });
}
