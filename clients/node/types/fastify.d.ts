import type { FastifyReply, FastifyRequest } from 'fastify';
import type { MiddlewareOptions, Pass } from './index.js';

declare module 'fastify' {
  interface FastifyRequest {
    /** Set by the hook of ration-client. */
    ration: Pass;
  }
}

/** A hook for Fastify: `app.addHook('onRequest', ration())`. */
export function ration(
  options?: MiddlewareOptions<FastifyRequest>,
): (request: FastifyRequest, reply: FastifyReply) => Promise<void>;
