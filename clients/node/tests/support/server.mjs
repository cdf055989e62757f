import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ration } from 'ration-client';
import { eventually, PATIENT_MS, scratchFolder } from './helpers.mjs';

/** The real server, until the test ends. It listens on a Unix socket unless the flags say otherwise. */
export async function startServer(t, rules, ...flags) {
  const folder = scratchFolder(t);
  const policy = join(folder, 'policy.yaml');
  const socketPath = join(folder, 'socket');
  if (rules) writeFileSync(policy, JSON.stringify({ rules }));
  const words = ['serve', ...(rules ? [policy] : []), '--threads', '1', '--admin', 'off', '--log-denials', '0',
    ...(flags.includes('--http') ? flags : ['--http', `unix:${socketPath}`, ...flags])];
  let child;
  t.after(() => child.kill('SIGKILL'));

  const server = {
    socketPath,
    async start() {
      let log = '';
      child = spawn(process.env.RATION_PROGRAM, words, { stdio: ['ignore', 'ignore', 'pipe'] });
      child.stderr.on('data', (bytes) => { log += bytes; });
      [, server.url] = await eventually(() => {
        assert.equal(child.exitCode, null, log);
        return /listening on .*?((?:unix:|https?:\/\/)[^\s,]+)[\s,]/.exec(log);
      });
    },
    async kill() {
      child.kill('SIGKILL');
      await once(child, 'close');
    },
    async freeze() {
      child.kill('SIGSTOP');
      await eventually(() => /^State:\s*T/m.test(readFileSync(`/proc/${child.pid}/status`, 'utf8')));
    },
    thaw: () => child.kill('SIGCONT'),
    client: (options) => new Ration({ url: server.url, timeout: PATIENT_MS, ...options }),
    async used(rule, attributes = {}) {
      return (await observer.peek(attributes, { rules: [rule], cost: 0 })).rules[0].used;
    },
  };
  await server.start();
  const observer = server.client();
  return server;
}
