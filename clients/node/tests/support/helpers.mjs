import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

/* Long enough that a loaded machine is not taken for an outage. */
export const PATIENT_MS = 20_000;

for (const name of Object.keys(process.env)) {
  if (name.startsWith('RATION_') && name !== 'RATION_PROGRAM') delete process.env[name];
}

/** Polls until the function gives something true, and returns that. */
export async function eventually(probe) {
  for (const endMs = performance.now() + PATIENT_MS; performance.now() < endMs; await setTimeout(10)) {
    const result = await probe();
    if (result) return result;
  }
  return assert.fail(`this never came true: ${probe}`);
}

/** Whether a promise settles before the event loop reads any socket or runs any timer. */
export async function settlesAtOnce(promise) {
  let isSettled = false;
  promise.catch(() => {}).then(() => { isSettled = true; });
  for (let step = 0; step < 50; step++) await undefined;
  return isSettled;
}

export function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'ration-'));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Serves on a free port of loopback until the test ends, and gives the URL. */
export async function listen(t, server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  t.after(() => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
