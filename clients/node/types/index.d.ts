/// <reference types="node" />

/** What is known of a request. One that is `null` or `undefined` is left out. */
export type Attributes = Readonly<Record<string, string | number | bigint | boolean | null | undefined>>;

/** A number, or the attributes from which the rules take their cost, such as `{ tokens: 1150 }`. */
export type TrueCost = number | Attributes;

export interface ClientOptions {
  /** `http://HOST:PORT`, `https://HOST:PORT` or `unix:PATH`. Default: `RATION_SERVER`, or `http://127.0.0.1:7429`. */
  url?: string | URL | undefined;
  /** Default: `RATION_TOKEN`, or what the file `RATION_TOKEN_FILE` holds. */
  token?: string | undefined;
  /** The longest wait for an answer, in milliseconds. Default: 500. */
  timeout?: number | undefined;
  /** PEM authorities to trust for `https://`, or the path of their file. Default: `RATION_CA_FILE`, or Node's own. */
  ca?: string | Buffer | undefined;
  /** Gets the few warnings, such as the one for an outage. Default: `console.warn`. */
  log?: ((message: string) => void) | undefined;
}

export interface CheckOptions {
  /** A whole number. Default: 1. */
  cost?: number | undefined;
  /** Only these of the rules that match. Default: all of them. */
  rules?: readonly string[] | undefined;
}

export interface TurnOptions extends CheckOptions {
  /** The longest wait for the turn, in milliseconds. Default: no limit. */
  maxWait?: number | undefined;
  /** Ends the wait, by throwing its reason. */
  signal?: AbortSignal | undefined;
}

export interface RuleDecision {
  name: string;
  limit: number;
  used: number;
  remaining: number | null;
  retryAfter: number | null;
  resetAfter: number;
}

/** The server's answer. Its times are seconds. */
export interface Decision {
  allowed: boolean;
  /** For a denied check, 429 or 503. */
  status: number;
  /** The least over the rules, or `null` if none applied. */
  remaining: number | null;
  /** 0 if allowed, and `null` if no wait helps. */
  retryAfter: number | null;
  resetAfter: number;
  /** How long to wait before going ahead. Middleware and `turn` do that for you. */
  delay: number;
  /** Allowed, but past a rule's `degrade_at` or `soft` limit. */
  degraded: boolean;
  deniedBy: string[];
  shadowDeniedBy: string[];
  readonly rules: RuleDecision[];
  /** `RateLimit`, `Retry-After` and the like, for the reply to your own client. */
  readonly headers: Record<string, string>;
  reason: 'limit' | 'blocked' | 'paused' | 'capacity' | 'store' | 'expired' | undefined;
  message: string | undefined;
  /** For `release`, `settle` and `renew`. */
  ticket: string | undefined;
  /** Denied for a fair share, so `retryAfter` is an estimate. */
  fair: boolean;
  /** A store failed, so a rule's `on_store_error` decided. */
  fellBack: boolean;
  /** Allowed but not recorded: the server had no memory for it, or middleware failed open. */
  uncounted: boolean;
  /** The server is unavailable, and this is a denial that it gave earlier. */
  remembered: boolean;
}

/** What middleware leaves for the handler. */
export interface Pass {
  /** If Ration was unavailable, this is `uncounted` and has no rules. */
  readonly decision: Decision;
  /** Gives the true cost, which replaces the estimate under rules with `reserve` when the work ends. */
  settle(used: TrueCost): void;
}

export interface Turn extends Pass {
  /** Pauses the rules, by default all that applied. Takes a `Retry-After`, or seconds; nothing is no pause. */
  pause(retryAfter: string | number | null | undefined, rules?: readonly string[]): void;
}

export interface MiddlewareOptions<Request> extends ClientOptions {
  /** Adds to `ip`, `method`, `path` and `host`, or replaces them. */
  attributes?: ((request: Request) => Attributes | undefined | Promise<Attributes | undefined>) | undefined;
  cost?: number | ((request: Request) => number | Promise<number>) | undefined;
  rules?: readonly string[] | undefined;
  /** Answer 503 while Ration is unavailable. Default: let requests pass. */
  failClosed?: boolean | undefined;
  /** A client to use, in place of `url` and the other options of one. */
  client?: Ration | undefined;
}

/** A client of one server. Make one and share it. Calls reject with `RationError` or `RationUnavailable`. */
export class Ration {
  constructor(options?: ClientOptions);
  /** Decides, and charges if allowed. A denial is an answer, not an error. */
  check(attributes?: Attributes, options?: CheckOptions): Promise<Decision>;
  /** Tells whether a check would be allowed, and changes nothing. */
  peek(attributes?: Attributes, options?: CheckOptions): Promise<Decision>;
  /** Records a cost that is known afterwards. It may overdraw. */
  charge(attributes?: Attributes, options?: CheckOptions): Promise<Decision>;
  refund(attributes?: Attributes, options?: CheckOptions): Promise<Decision>;
  /** Forgets the key, with its block and its pause. */
  reset(attributes: Attributes, options: { rules: readonly string[] }): Promise<Decision>;
  /** Denies the key for a while. The duration is seconds, a text such as `1min`, or an HTTP date. */
  pause(attributes: Attributes, options: { rules: readonly string[]; duration: number | string }): Promise<Decision>;
  /** Tells an adaptive rule how a request went. The latency is in seconds. */
  report(
    attributes: Attributes,
    options: { latency?: number; ok?: boolean; rules?: readonly string[] },
  ): Promise<Decision>;
  release(ticket: string): Promise<Decision>;
  renew(ticket: string): Promise<Decision>;
  settle(ticket: string, used: TrueCost): Promise<Decision>;
  /**
   * Waits until the check is allowed, runs the work and gives its result. The ticket is renewed while
   * the work runs, and ended with it. If the work returns or throws a 429 or 503 with `Retry-After`,
   * that becomes a pause. Rejects with `RationDenied` if no wait helps, or none within `maxWait`.
   */
  turn<T>(attributes: Attributes, work: (turn: Turn) => T): Promise<Awaited<T>>;
  turn<T>(attributes: Attributes, options: TurnOptions, work: (turn: Turn) => T): Promise<Awaited<T>>;
  /** Lets the calls under way end, and closes the connections. A process can exit without this. */
  close(): Promise<void>;
}

/** Ration answered with an error. The message names the cause. */
export class RationError extends Error {
  constructor(status: number, detail: string);
  readonly status: number;
}

/** Ration could not be reached, or did not answer in time. */
export class RationUnavailable extends Error {}

/** A turn did not come. */
export class RationDenied extends Error {
  constructor(message: string, decision: Decision);
  readonly decision: Decision;
}
