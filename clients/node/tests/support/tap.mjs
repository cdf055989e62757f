import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listen } from './helpers.mjs';

/**
 * A proxy in front of the server, which shows what the client sends. `onAnswer` may hold an answer
 * up, or break the connection once the server has acted. `reword` may change the answer.
 */
export async function startTap(t, server) {
  const tap = { batches: [], connectionCount: 0, onAnswer: undefined, items: () => tap.batches.flat() };
  const proxy = http.createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const body = await buffer(request);
    if (body.length) tap.batches.push(JSON.parse(body));
    const { method, url: path, headers } = request;
    http.request({ socketPath: server.socketPath, method, path, headers }, async (answer) => {
      const bytes = await buffer(answer);
      await tap.onAnswer?.(request.socket);
      response.writeHead(answer.statusCode).end(tap.reword?.(bytes) ?? bytes);
    }).on('error', () => response.writeHead(502).end()).end(body);
  });
  proxy.on('connection', () => tap.connectionCount++);
  tap.url = await listen(t, proxy);
  tap.breakNext = () => {
    tap.onAnswer = (socket) => {
      tap.onAnswer = undefined;
      socket.destroy();
    };
  };
  return tap;
}
