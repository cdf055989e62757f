import type { Request, RequestHandler } from 'express';
import type { MiddlewareOptions, Pass } from './index.js';

declare global {
  namespace Express {
    interface Request {
      /** Set by the middleware of ration-client. */
      ration: Pass;
    }
  }
}

/** Middleware for Express 4 and 5: `app.use(ration())`. */
export function ration(options?: MiddlewareOptions<Request>): RequestHandler;
