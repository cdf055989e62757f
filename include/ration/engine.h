/* libration-engine: a whole policy, decided in process.
 *
 * Threads  Policies and engines may be used from any thread at any time, except that nothing may
 *          use a handle during or after its _free. A decision object serves one thread at a time.
 *          A callback may run on several threads at once. The engine's own threads take no signals.
 * Fork     Make engines after a fork. In a child, a call on an engine of its parent fails with
 *          RATION_ERROR_FORK or does nothing, and freeing the engine leaves the parent's stores
 *          alone. A policy survives a fork.
 * Memory   Counters that find no memory give RATION_REASON_CAPACITY. Everything else, such as
 *          loading a policy, allocates through GLib, which aborts when memory runs out.
 * Structs  As in ration.h, as are enums and handles. Only ration_decision and ration_rule_decision
 *          may grow, at their end, so use them through the library's pointers and make none.
 * Time     Microseconds, but for the clock. RATION_SECOND and its kin are nanoseconds.
 * Text     A `char **` receives a string for the caller to free(), or NULL. It may itself be NULL.
 */
#ifndef RATION_ENGINE_H
#define RATION_ENGINE_H

#include <ration/ration.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RATION_MAX_ATTRIBUTES 64
#define RATION_MAX_VALUE_SIZE 8192 /* of an attribute's name or value, in bytes */
#define RATION_MAX_RULES 10000
#define RATION_MAX_PAUSE_US (31 * RATION_DAY / 1000)

/* The `remaining` of a request to which no rule applied. */
#define RATION_UNLIMITED INT64_C(-1)

/* ---- Policies. Immutable once read. ---- */

typedef struct ration_policy ration_policy;

/* On RATION_ERROR_POLICY, `errors` has a line for each mistake: "file:line:column: what". */
RATION_API ration_status ration_policy_load(const char *path, ration_policy **policy,
                                            char **errors);

/* `path` names the text in errors, and lookup files are found beside it. It may be NULL. */
RATION_API ration_status ration_policy_parse(const char *yaml, size_t size, const char *path,
                                             ration_policy **policy, char **errors);

/* One token bucket rule, `default`, keyed by the attribute `key`, from a limit like "100/min". */
RATION_API ration_status ration_policy_from_limit(const char *limit, ration_policy **policy,
                                                  char **errors);

/* An engine keeps its own hold on a policy, so this may follow ration_engine_new at once. */
RATION_API void ration_policy_free(ration_policy *policy);

/* ---- Engines ---- */

typedef struct ration_engine ration_engine;

#define RATION_DEFAULT_REDIS_PREFIX "ration:"
#define RATION_DEFAULT_REDIS_TIMEOUT_US 50000

typedef struct ration_engine_options {
    size_t memory_bytes; /* the cap on counters; default: RATION_DEFAULT_MEMORY */
    bool shadow;         /* treat every rule as a shadow rule */

    /* Read on the deciding thread and the engine's own, and cut to whole microseconds. With Redis
     * it replaces Redis's clock, and `sharing: lease` counts as `exact`: that is for tests. */
    ration_clock clock;

    /* Shares limits through Redis, on a thread that the engine starts. Redis may be down. */
    const char *redis_url;
    const char *redis_prefix; /* of every key; default: RATION_DEFAULT_REDIS_PREFIX */
    int64_t redis_timeout_us; /* then `on_store_error` decides; default as above */

    /* Gets a line, with no line break, when a store fails or recovers or the system clock has
     * jumped, on a thread of the engine or within its _new, _tidy or _free. It must not call the
     * engine. */
    void (*log)(void *context, bool is_warning, const char *line);
    void *log_context;

    /* A file that is loaded now, and then gets durable rules, overrides and tables at once and all
     * other use within two seconds. It is created if it is missing, and written on a thread of the
     * engine.
     */
    const char *state_path;

    /* Refuse a policy with a durable rule that neither the state file nor Redis would keep.
     * Without this, such a rule counts in memory. */
    bool needs_durable_store;

    uint64_t reserved[30];
} ration_engine_options;

/* `options` may be NULL, and its strings need not outlast the call. With Redis it waits up to a
 * second for the first connection, and up to 20 for the tables that the policy reads. */
RATION_API ration_status ration_engine_new(ration_policy *policy,
                                           const ration_engine_options *options,
                                           ration_engine **engine, char **error);

/* Free the engine's decision objects first. It hands back what it has on lease, and saves to the
 * state file. If that fails, it tells `log`. */
RATION_API void ration_engine_free(ration_engine *engine);

/* The same, but a failed save is RATION_ERROR_STORE. The engine is freed either way, and the file
 * holds what it would after a crash. */
RATION_API ration_status ration_engine_close(ration_engine *engine, char **error);

/* True without Redis, or if Redis answers and has all that the engine counted in its place. What it
 * lacks is lost with the engine, so ask after the last decision. It waits for Redis, and one thread
 * at a time may call it. */
RATION_API bool ration_engine_is_caught_up(ration_engine *engine);

/* Ends the engine's work so that another, in any process of this machine, can go on with its use.
 * No call on it may be pending. It hands back its leases, and saves to its state file and lets go
 * of that. Without a state file, `snapshot` gets its tables, and all use and overrides that only
 * its memory has, for the caller to free(); else it gets NULL. A snapshot is as private as a state
 * file.
 *
 * Fails as ration_engine_close does. Afterwards its decisions can still be read and freed, and the
 * only call left for the engine is _free or _close. */
RATION_API ration_status ration_engine_hand_over(ration_engine *engine, void **snapshot,
                                                 size_t *size, char **error);

/* As ration_engine_new, and starts from a snapshot of this or an earlier version, unless `size` is
 * 0. A snapshot with a `state_path` is RATION_ERROR_ARGUMENT. */
RATION_API ration_status ration_engine_take_over(ration_policy *policy,
                                                 const ration_engine_options *options,
                                                 const void *snapshot, size_t size,
                                                 ration_engine **engine, char **error);

/* Swaps in a policy without pausing decisions. A rule keeps its use unless its name, algorithm,
 * period or key changed. On RATION_OK `notes` has a line for each rule that starts afresh or is
 * gone; on an error it has the cause, and the old policy stays. If the state file gets other
 * rules, the call waits until their use is written. It also waits for tables that are new to it. */
RATION_API ration_status ration_engine_reload(ration_engine *engine, ration_policy *policy,
                                              char **notes);

/* The policy in force. Pass it to ration_policy_free when done. */
RATION_API ration_policy *ration_engine_policy(ration_engine *engine);

/* Does a bounded share of housekeeping: reclaims drained keys and frees replaced policies.
 * Optional, as decisions reclaim what they need and a reload frees what it can. */
RATION_API void ration_engine_tidy(ration_engine *engine);

RATION_API void ration_engine_usage(ration_engine *engine, ration_usage *usage);

/* How many idempotency keys it has forgotten before their time, for want of memory. */
RATION_API uint64_t ration_engine_forgotten_count(ration_engine *engine);

/* The engine's clock. Unless it is the caller's own, it starts at Unix time and runs on elapsed
 * time, so it never jumps. Adding the skew to one of its times gives the system clock's; that is 0
 * until the system clock is set. */
RATION_API int64_t ration_engine_now_ns(ration_engine *engine);
RATION_API int64_t ration_engine_skew_ns(ration_engine *engine);

/* How many nodes share Redis, for as long as Redis has not yet said. With 0, as at first, it is the
 * count in the state file, or else 1. */
RATION_API void ration_engine_assume_nodes(ration_engine *engine, unsigned count);

typedef struct ration_store_health {
    const char *name; /* static: "memory", "redis" or "state" */
    bool is_up;
    bool is_shared;       /* with other nodes */
    bool was_refused;     /* at some time, in a way that waiting does not mend: a login, or TLS */
    bool has_older_nodes; /* of version 1.0, beside which nothing is paused and no block grows */
    unsigned node_count;  /* that share it, as last seen; else 0 */
    uint64_t reserved[6];
} ration_store_health;

/* The engine's stores, counted from 0, which is memory. False after the last. */
RATION_API bool ration_engine_store_health(ration_engine *engine, size_t index,
                                           ration_store_health *health);

/* ---- Requests. The engine keeps no pointer into one after the call that takes it returns. ---- */

typedef struct ration_text {
    const char *data; /* any bytes; needs no terminator */
    size_t size;
} ration_text;

static inline ration_text ration_text_of(const char *string)
{
    ration_text text = {string, strlen(string)};
    return text;
}

typedef struct ration_attribute {
    ration_text name;
    ration_text value;
} ration_attribute;

typedef struct ration_request {
    ration_op op;
    bool exact_cost; /* a `cost` of 0 means 0 */
    bool failed;     /* RATION_REPORT: the request went wrong */
    const ration_attribute *attributes;
    size_t attribute_count;
    uint64_t cost;            /* unless `exact_cost`, 0 counts as 1, or in a settlement as none */
    int64_t latency_us;       /* RATION_REPORT: how long it took */
    const ration_text *rules; /* only these of the matching rules; a reset or pause needs some */
    size_t rule_count;
    ration_text ticket;          /* RATION_RELEASE, RATION_SETTLE and RATION_RENEW */
    ration_text idempotency_key; /* makes an allowed check, a charge or a refund happen once */
    int64_t duration_us;         /* RATION_PAUSE; 0 is no pause */
    uint64_t reserved[3];
} ration_request;

/* ---- Decisions. Times are rounded up to the microsecond. ---- */

/* An answer and the room to work it out. Reuse one, and deciding allocates nothing. What it points
 * to lasts until its next use. Shadow rules have no say in the verdict and its figures. */
typedef struct ration_decision {
    ration_status status; /* if an error: not allowed, nothing changed, and the message says why */
    bool allowed;         /* false only in a check or peek, or for a ticket that has expired */
    bool degraded;
    bool uncounted; /* allowed, but not recorded by some rule, for want of room or of Redis */
    bool fell_back; /* Redis or the state file failed some rule, so its on_store_error decided */
    ration_reason reason;
    int64_t remaining;      /* least over the rules, or RATION_UNLIMITED */
    int64_t retry_after_us; /* 0 if allowed; else the shortest wait that helps, or RATION_NEVER */
    int64_t reset_after_us; /* until nothing is in use and no block runs */
    int64_t delay_us;       /* wait this long before going ahead */
    const char *ticket;     /* if a check took slots or made a reservation; else NULL */
    size_t rule_count;      /* how many rules applied */
    bool repeated;          /* allowed, and nothing changed, as its idempotency key was known */
} ration_decision;

/* What one rule made of the request. */
typedef struct ration_rule_decision {
    const char *name;
    ration_algorithm algorithm;
    bool shadow; /* it has no say in this verdict */
    bool allowed;
    ration_reason reason;
    uint64_t limit; /* the count in force, after tiers, overrides and adaptation */
    uint64_t burst;
    int64_t period_us; /* 0 for concurrency; a month counts as 30 days and a year as 365 */
    int64_t remaining;
    int64_t retry_after_us;
    int64_t reset_after_us;
    uint64_t
        used; /* rounded up, and perhaps above the limit; 0 if no store was asked, or answered */
} ration_rule_decision;

/* Never NULL. It serves this engine only. */
RATION_API ration_decision *ration_decision_new(ration_engine *engine);
RATION_API void ration_decision_free(ration_decision *decision);

/* Forgets the answer. Until then, or its next use, a decision keeps a replaced policy alive. */
RATION_API void ration_decision_clear(ration_decision *decision);

/* If the decision's room has grown past `most_bytes`, forgets the answer and frees that room. */
RATION_API void ration_decision_trim(ration_decision *decision, size_t most_bytes);

/* The rules that applied, in policy order. NULL from `rule_count` on. */
RATION_API const ration_rule_decision *ration_decision_rule(const ration_decision *decision,
                                                            size_t index);

/* The `rule_index` of a direct limit. */
#define RATION_DIRECT SIZE_MAX

/* What else is known of one of those rules, for tools that study decisions. */
typedef struct ration_rule_detail {
    size_t rule_index; /* its place in the policy */
    size_t tier_index; /* of the tier that held; the count of its tiers if none did */
    ration_text key;   /* opaque bytes, which may hold secrets; empty with a ticket */
    uint64_t key_hash; /* of the rule and the key, in this engine */
    uint64_t cost;
    int64_t delay_us;
    bool degraded;
    bool uncounted;
    bool fell_back;
    uint64_t tenant_hash; /* under `fair_by`: of the rule, the key and the tenant, in this engine */
    uint64_t weight;      /* of that tenant; 0 in any other rule */
    uint64_t reserved[2];
} ration_rule_detail;

/* False from `rule_count` on. */
RATION_API bool ration_decision_detail(const ration_decision *decision, size_t index,
                                       ration_rule_detail *detail);

/* The wait until that rule has more quota: its `retry_after_us` if it denies, else the time until
 * its `remaining` grows, which is 0 if nothing is in use. It is never early. For slots above their
 * limit, and while Redis is down, it may be as late as `reset_after_us`. RATION_NEVER from
 * `rule_count` on. */
RATION_API int64_t ration_decision_refill_after_us(const ration_decision *decision, size_t index);

/* That rule's key for people, such as "user=ann ip=203.0.113.7": one line of UTF-8, with only the
 * start of a secret. It lasts until the next such call. NULL from `rule_count` on. */
RATION_API const char *ration_decision_key_label(ration_decision *decision, size_t index);

/* Likewise for the tenant of a rule with `fair_by`, such as "acme". NULL for any other rule, and in
 * the answer to a ticket. */
RATION_API const char *ration_decision_tenant_label(ration_decision *decision, size_t index);

/* The id by which overrides know that key. It lasts until the next such call, or one for a label.
 * NULL with a ticket, and from `rule_count` on. */
RATION_API const char *ration_decision_key_id(ration_decision *decision, size_t index);

/* The policy under which it was decided, which the decision holds; NULL if it has no rules. */
RATION_API const ration_policy *ration_decision_policy(const ration_decision *decision);

/* About how many bytes the decision needed, for a caller that bounds how many it keeps. */
RATION_API size_t ration_decision_size(const ration_decision *decision);

/* A sentence on a denial or an error, else NULL. Valid UTF-8. It may quote the request, with
 * control characters escaped, or be a rule's own `message`, which may have several lines. */
RATION_API const char *ration_decision_message(ration_decision *decision);

/* Decides one request, all or nothing across its rules, and returns the decision's status. It waits
 * for Redis or the state file if it needs to. Their failure is no error: `on_store_error` decides.
 */
RATION_API ration_status ration_engine_decide(ration_engine *engine, const ration_request *request,
                                              ration_decision *decision);

typedef void (*ration_done_fn)(void *context);

/* Decides `count` requests in order, each on its own, into as many distinct decision objects. It
 * never blocks, and errors go to the decision that they concern.
 *
 * RATION_OK: every decision is complete, and `done` is not called. Rules in memory that are not
 * durable always answer so. RATION_PENDING: a store will answer later; leave the decisions alone
 * until `done` has been called, once, on a thread of the engine, possibly before this call returns.
 * With a NULL `done` the call waits instead. `done` may submit again, but must not wait. */
RATION_API ration_status ration_engine_submit(ration_engine *engine, const ration_request *requests,
                                              ration_decision *const *decisions, size_t count,
                                              ration_done_fn done, void *context);

/* The words of the policy and the protocols, such as "sliding_log", "peek" and "blocked". Static.
 * NULL for a value out of range and for RATION_REASON_NONE. */
RATION_API const char *ration_algorithm_name(ration_algorithm algorithm);
RATION_API const char *ration_op_name(ration_op op);
RATION_API const char *ration_reason_name(ration_reason reason);

#ifdef __cplusplus
}
#endif

#include <ration/direct.h>
#include <ration/explain.h>
#include <ration/overdraft.h>
#include <ration/overrides.h>
#include <ration/statistics.h>
#include <ration/tables.h>
#include <ration/usage.h>

#endif
