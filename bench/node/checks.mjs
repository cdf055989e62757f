// Keeps 64 checks in flight, and prints the wall time of one in microseconds.
// Usage: node checks.mjs SIDE PORT RULES COUNT

import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Ration } from '../../clients/node/lib/index.js';

const IN_FLIGHT = 64;
const USER_COUNT = 10_000;
const ROOMY = 100_000_000;
const HOST = '127.0.0.1';

const [sideName, ...numbers] = process.argv.slice(2);
const [port, ruleCount, count] = numbers.map(Number);

/* Each side's check throws unless it is allowed, and gives what each rule has then counted. */

function openRation() {
  const client = new Ration({ url: `http://${HOST}:${port}`, timeout: 60_000 });
  const check = async (user) => {
    const decision = await client.check({ user, path: '/api/orders', method: 'GET' });
    if (!decision.allowed) throw new Error(decision.message);
    return decision;
  };
  return { check, uses: (decision) => decision.rules.map((rule) => rule.used), close: () => client.close() };
}

async function openPeer(connect) {
  const require = createRequire(join(process.env.NODE_PEERS, 'index.js'));
  const { RateLimiterRedis } = require('rate-limiter-flexible');
  const { close, ...store } = await connect(require);
  const [rate, monthly, everyone] = [['rate', 3600], ['monthly', 30 * 86_400], ['everyone', 3600]].map(
    ([keyPrefix, duration]) => new RateLimiterRedis({ ...store, keyPrefix, duration, points: ROOMY }));
  const check = ruleCount === 1
    ? (user) => rate.consume(user)
    : (user) => Promise.all([rate.consume(user), monthly.consume(user), everyone.consume('all')]);
  return { check, uses: (results) => [results].flat().map((result) => result.consumedPoints), close };
}

function ioredis(require, enableAutoPipelining) {
  const storeClient = new (require('ioredis').Redis)({ host: HOST, port, enableAutoPipelining });
  return { storeClient, close: () => storeClient.quit() };
}

async function nodeRedis(require) {
  const storeClient = await require('redis').createClient({ socket: { host: HOST, port } }).connect();
  return { storeClient, useRedisPackage: true, close: () => storeClient.quit() };
}

const SIDES = {
  'ration': openRation,
  'ioredis': () => openPeer((require) => ioredis(require, false)),
  'ioredis-pipelined': () => openPeer((require) => ioredis(require, true)),
  'node-redis': () => openPeer(nodeRedis),
};

const side = await SIDES[sideName]();
let sentCount = 0;

function run(checkCount) {
  const end = sentCount + checkCount;
  return Promise.all(Array.from({ length: IN_FLIGHT }, async () => {
    while (sentCount < end) await side.check(`user:${sentCount++ % USER_COUNT}`);
  }));
}

await run(Math.max(2 * USER_COUNT, count / 5));
const startMs = performance.now();
await run(count);
const spentMs = performance.now() - startMs;

const ofFirstUser = Math.ceil(sentCount / USER_COUNT) + 1;
const expected = [ofFirstUser, ofFirstUser, sentCount + 1].slice(0, ruleCount).join();
const counted = side.uses(await side.check('user:0')).join();
if (counted !== expected) throw new Error(`the rules should have counted ${expected}, but have ${counted}`);
await side.close();
console.log(spentMs * 1000 / count);
