/*
 * The same app in each framework, mounted under /api. `handle` gets what the middleware left and a
 * function that reads a header, and gives a text or a stream. Errors are added to `errors`.
 */

import http from 'node:http';
import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { createAdaptorServer } from '@hono/node-server';
import express5 from 'express';
import express4 from 'express4';
import Fastify from 'fastify';
import { Hono } from 'hono';
import { ration as forExpress } from 'ration-client/express';
import { ration as forFastify } from 'ration-client/fastify';
import { ration as forHono } from 'ration-client/hono';
import { listen, PATIENT_MS } from './helpers.mjs';

function expressApp(express, { options, handle, errors, trustsProxy }) {
  const router = express.Router().use(forExpress(options), (request, response, next) => {
    Promise.resolve(handle(request.ration, (name) => request.headers[name]))
      .then((body) => (body instanceof Readable ? body.pipe(response) : response.send(body)), next);
  });
  const app = express().set('env', 'test').set('trust proxy', trustsProxy).use('/api', router);
  return http.createServer(app.use((error, request, response, next) => {
    errors.push(error);
    next(error);
  }));
}

async function fastifyApp({ options, handle, errors, trustsProxy }) {
  const app = Fastify({ trustProxy: trustsProxy });
  app.addHook('onRequest', forFastify(options));
  app.addHook('onError', async (request, reply, error) => { errors.push(error); });
  app.addHook('onSend', () => setImmediate()); // as many plugins have
  app.all('/api/*', async (request) => handle(request.ration, (name) => request.headers[name]));
  return (await app.ready()).server;
}

function honoApp({ options, handle, errors }) {
  const api = new Hono().use(forHono(options)).all('*', async (context) => {
    const body = await handle(context.get('ration'), (name) => context.req.header(name));
    return new Response(body instanceof Readable ? Readable.toWeb(body) : body);
  });
  return createAdaptorServer(new Hono().route('/api', api).onError((error, context) => {
    errors.push(error);
    return context.text('Internal Server Error', 500);
  }));
}

const BUILDERS = {
  'Express 4': (parts) => expressApp(express4, parts),
  'Express 5': (parts) => expressApp(express5, parts),
  'Fastify': fastifyApp,
  'Hono': honoApp,
};

export const FRAMEWORKS = Object.keys(BUILDERS);

/** For the option `attributes`, whose argument differs by framework. */
export const headerOf = (request, name) => request.headers?.[name] ?? request.req?.header(name);

export async function startApp(t, framework, options, handle = () => 'ok', trustsProxy = false) {
  const app = { errors: [], logs: [], handledCount: 0 };
  app.server = await BUILDERS[framework]({
    options: options.client ? options : { timeout: PATIENT_MS, log: (line) => app.logs.push(line), ...options },
    async handle(...parts) {
      app.handledCount++;
      return handle(...parts);
    },
    errors: app.errors,
    trustsProxy,
  });
  app.url = await listen(t, app.server);
  app.fetch = async (path, headers, method) => {
    const response = await fetch(app.url + path, { headers, method });
    return { status: response.status, headers: response.headers, body: await response.text() };
  };
  return app;
}
