import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { test } from 'node:test';

const require = createRequire(import.meta.url);
const installed = new URL('../node_modules/ration-client/', import.meta.url);
const manifest = JSON.parse(readFileSync(new URL('package.json', installed)));

test('import and require give the same things', async () => {
  const names = {
    '': ['Ration', 'RationDenied', 'RationError', 'RationUnavailable'],
    '/express': ['ration'],
    '/fastify': ['ration'],
    '/hono': ['ration'],
  };
  for (const [path, expected] of Object.entries(names)) {
    const [imported, required] = [await import(`ration-client${path}`), require(`ration-client${path}`)];
    assert.deepEqual(Object.keys(required), expected);
    for (const name of expected) assert.equal(imported[name], required[name]);
  }
});

test('each entry has its declarations', () => {
  const paths = [manifest.types, ...Object.values(manifest.exports).map((entry) => entry.types),
    ...Object.values(manifest.typesVersions['*']).flat()];
  for (const path of paths) assert.match(readFileSync(new URL(path, installed), 'utf8'), /^export (class|function)/m);
});

test('the package brings nothing else with it', () => {
  assert.deepEqual(readdirSync(new URL('..', installed)).filter((name) => name[0] !== '.'), ['ration-client']);
  const others = readdirSync(installed, { recursive: true })
    .filter((path) => !/^(clients(\/node)?$|(clients\/node\/)?(lib|types|LICENSE|README.md|package.json))/.test(path));
  assert.deepEqual(others, []);
  assert.ok(!Object.keys(require.cache).some((path) => /node_modules\/(express|fastify|hono)/.test(path)));
});

test('the version is that of the server', () => {
  const words = execFileSync(process.env.RATION_PROGRAM, ['--version'], { encoding: 'utf8' }).split(/\s+/);
  assert.equal(words[1], manifest.version);
});
