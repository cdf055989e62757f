/** @file What the admin API sends; see docs/admin.md. Only the type checker reads this file. */

/**
 * @typedef {object} Outcomes
 * @property {number} allowed
 * @property {number} delayed
 * @property {number} degraded
 * @property {number} denied
 * @property {number} [shadow]
 */

/**
 * @typedef {Outcomes & {
 *   name: string, direct: boolean, limit: ?string, count: ?number, current_count: ?number,
 *   adaptive: boolean, empty_keys: number, fallbacks: number, expired_tickets?: number
 * }} RuleStatus
 */

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {number} time
 * @property {number} started
 * @property {boolean} shadow
 * @property {Outcomes} checks
 * @property {RuleStatus[]} rules
 * @property {{keys: number, bytes: number, cap: number}} memory
 * @property {{name: string, up: boolean, nodes?: number}[]} stores
 * @property {number} fallbacks
 * @property {string[]} warnings
 * @property {{hash: string, successes: number, time: ?number, ok: boolean, mistakes: string[]}} reload
 */

/** @typedef {Record<string, string[]>} Condition */

/**
 * @typedef {{
 *   limit: ?number, burst?: number, cost?: number | string, period?: number, soft?: boolean,
 *   weight?: number | string
 * }} Terms
 */

/**
 * @typedef {Terms & {
 *   name: string, algorithm: string, shadow: boolean, key: string[], match?: Condition,
 *   except?: Condition, tiers: (Terms & {match: Condition})[], period?: number, calendar?: string,
 *   timezone?: string, max_delay?: number, block_for?: number, hold_for?: number,
 *   degrade_at?: number, sharing?: string, on_store_error?: string, message?: string,
 *   durable?: boolean, adaptive?: {min: number, target_latency?: number}, limit_from?: string,
 *   burst_from?: string, anchor?: string, history?: number, notify_at?: number[], reserve?: boolean,
 *   fair_by?: string, of?: string, block_lengths?: number[], forgive_after?: number
 * }} Rule
 */

/**
 * @typedef {object} Denial
 * @property {string} rule
 * @property {string} key
 * @property {string} key_id
 * @property {boolean} direct
 * @property {boolean} shadow
 * @property {number} count
 * @property {number} since
 * @property {number} time
 * @property {string} [reason]
 * @property {{tier: ?number, cost: number, attributes: {name: string, value: string, is_whole: boolean}[]}} request
 */

/** @typedef {{top: Denial[], recent: Denial[], top_count: number, recent_count: number}} Denials */

/** @typedef {{tenant: string, weight: number, granted: number, denied: number}} Tenant */

/**
 * @typedef {object} SharedKey
 * @property {string} rule
 * @property {string} key
 * @property {string} key_id
 * @property {number} since
 * @property {number} granted
 * @property {number} tenant_count
 * @property {Tenant[]} tenants
 */

/** @typedef {{key_count: number, keys: SharedKey[]}} Shares */

/**
 * @typedef {object} OverridePage
 * @property {Override[]} overrides
 * @property {number} total
 * @property {?string} next
 */

/**
 * @typedef {object} Override
 * @property {string} id
 * @property {string} rule
 * @property {string} key
 * @property {string} kind
 * @property {?string} limit
 * @property {?number} burst
 * @property {number} created
 * @property {number} expires
 * @property {?string} note
 * @property {boolean} in_force
 * @property {boolean} direct
 * @property {boolean} network
 */

/** @typedef {{rule: string, key: string, key_id: string, reason: string, retry_after: ?number}} Block */
/** @typedef {Override & {replaces?: Override, block?: Block, warning?: string}} SavedOverride */

/**
 * @typedef {object} Use
 * @property {number} size
 * @property {?number} used
 * @property {number} cost
 * @property {?number} retry_after
 * @property {number} reset_after
 * @property {?string} reason
 * @property {boolean} [fell_back]
 * @property {number} [window_end]
 */

/**
 * @typedef {object} ExplainedRule
 * @property {string} name
 * @property {boolean} shadow
 * @property {string} status
 * @property {string[]} why
 * @property {?number} tier
 * @property {?string} limit
 * @property {?string} key
 * @property {?string} key_id
 * @property {?Use} use
 * @property {?Override} override
 * @property {Denial[]} denials
 */

/**
 * @typedef {object} Explanation
 * @property {boolean} direct
 * @property {number} time
 * @property {{
 *   allowed: boolean, delay: number, degraded: boolean, denied_by: string[], message?: string, fell_back?: boolean
 * }} decision
 * @property {{name: string, value: ?string, source: string, by?: string, ignored_for?: string}[]} attributes
 * @property {ExplainedRule[]} rules
 */

/** @typedef {{name: string, rows: number, by: ?string, secret: boolean, columns: string[]}} Table */
/** @typedef {{key: string, columns: Record<string, string>}} TableRow */
/** @typedef {{attributes: Record<string, string>, start: number, end: number, used: number, limit: ?number}} Period */

export {};
