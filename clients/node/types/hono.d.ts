import type { Context, MiddlewareHandler } from 'hono';
import type { MiddlewareOptions, Pass } from './index.js';

/** Middleware for Hono on Node: `app.use(ration())`. */
export function ration(options?: MiddlewareOptions<Context>): MiddlewareHandler;

declare module 'hono' {
  interface ContextVariableMap {
    /** Set by the middleware of ration-client. */
    ration: Pass;
  }
}
