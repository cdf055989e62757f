import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { inspect } from 'node:util';
import { Ration } from 'ration-client';
import { ration } from 'ration-client/express';
import { listen, PATIENT_MS, scratchFolder } from './support/helpers.mjs';
import { startServer } from './support/server.mjs';

const TOKEN = 'very-secret';

test('TLS and a token, from options or variables', async (t) => {
  const [cert, key, tokenFile] = ['cert', 'key', 'token'].map((name) => join(scratchFolder(t), name));
  execFileSync('openssl', ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes',
    '-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1', '-out', cert, '-keyout', key], { stdio: 'pipe' });
  writeFileSync(tokenFile, `\ufeff${TOKEN}\r\n`);
  const server = await startServer(t, null, '--limit', '9/day', '--http', '127.0.0.1:0', '--token', TOKEN,
    '--tls-cert', cert, '--tls-key', key);

  for (const ca of [cert, readFileSync(cert), readFileSync(cert, 'utf8')]) {
    assert.equal((await server.client({ ca, token: TOKEN }).check()).allowed, true);
  }
  await assert.rejects(server.client({ token: TOKEN }).check(), { name: 'RationUnavailable', message: /certificate/ });
  await assert.rejects(server.client({ ca: cert, url: server.url.replace('127.0.0.1', 'localhost') }).check(),
    { name: 'RationUnavailable', message: /localhost.* is not/ });
  await assert.rejects(server.client({ ca: cert, token: 'wrong' }).check(), { name: 'RationError', status: 401 });
  await assert.rejects(server.client({ url: server.url.replace('https', 'http') }).check(),
    { name: 'RationError', message: /TLS/ });
  assert.doesNotMatch(inspect(server.client({ token: TOKEN }), { showHidden: true, depth: 9 }), /secret/);

  for (const more of [{ RATION_TOKEN: TOKEN }, { RATION_TOKEN_FILE: tokenFile }]) {
    const variables = { RATION_SERVER: server.url, RATION_CA_FILE: cert, ...more };
    Object.assign(process.env, variables);
    const client = new Ration({ timeout: PATIENT_MS });
    for (const name of Object.keys(variables)) delete process.env[name];
    assert.equal((await client.check()).allowed, true);
  }
});

test('the default address is that of the server', async () => {
  const client = new Ration();
  await client.close(); // so that nothing is sent
  await assert.rejects(client.check(), /http:\/\/127\.0\.0\.1:7429 /);
});

test('a wrong option is refused at the start, and no secret is repeated', () => {
  const mistakes = [
    [() => new Ration({ url: 'localhost:7429' }), /must be http/],
    [() => new Ration({ url: 'http://ann:secret@localhost' }), /no user/],
    [() => new Ration({ token: 'secret\r\nHeader: x' }), /ASCII/],
    [() => new Ration({ timeout: 0.5 }), /milliseconds/],
    [() => new Ration('http://localhost'), /must be an object/],
    [() => ration({ fail_closed: true }), /no option "fail_closed".*failClosed/],
    [() => ration({ attributes: { key: 'ann' } }), /function of the request/],
    [() => ration({ client: new Ration(), token: 'secret' }), /token does not go with client/],
  ];
  for (const [make, message] of mistakes) {
    assert.throws(make, { name: 'TypeError', message });
    assert.throws(make, (error) => !inspect(error).includes('secret'));
  }
});

test('answers as a proxy may word them', async (t) => {
  const json = '[{"allowed":false,"message":"é","rules":[]}]';
  const sized = `content-length: ${Buffer.byteLength(json)}\r\n\r\n${json}`;
  const chunked = `5;x=y\r\n${json.slice(0, 5)}\r\n${Buffer.byteLength(json.slice(5)).toString(16)}\r\n`
    + `${json.slice(5)}\r\n0\r\nTrailer: x\r\n\r\n`;
  const cases = [
    [`HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n${sized}`, /^é$/],
    [`HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n${chunked}`, /^é$/],
    [`HTTP/1.0 200 OK\r\n${sized}`, /^é$/],
    ['HTTP/1.1 503 Down\r\n\r\n<html>', /^RationUnavailable.*gateway answered 503/],
    ['HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n', /^RationError.*413/],
    ['HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}', /^RationError.*check the URL/],
    [`HTTP/1.1 200 OK\r\n${sized.slice(0, -3)}`, /^RationUnavailable.*closed/],
    ['-ERR unknown\r\n', /^RationError.*not HTTP/],
    ['HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n', /^RationError.*not HTTP/],
  ];
  for (const [answer, expected] of cases) {
    let request;
    const url = await listen(t, net.createServer({ noDelay: true }, (socket) => {
      socket.on('error', () => {}).once('data', async (bytes) => {
        request = `${bytes}`;
        for (const byte of Buffer.from(answer)) await setImmediate(socket.write(Buffer.of(byte)));
        socket.end();
      });
    }));
    const client = new Ration({ url: `${url}/limiter/`, timeout: PATIENT_MS });
    assert.match(await client.check().then((decision) => decision.message, String), expected);
    assert.match(request, /^POST \/limiter\/v1\/batch\?/);
    await client.close();
  }
});
