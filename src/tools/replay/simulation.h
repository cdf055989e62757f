/* Decides requests with the engine, on their own clock, and counts the answers. */
#ifndef RATION_TOOLS_REPLAY_SIMULATION_H
#define RATION_TOOLS_REPLAY_SIMULATION_H

#include "policy/value.h"
#include "tools/replay/log/entry.h"
#include "tools/replay/options.h"
#include "tools/replay/study.h"
#include "tools/replay/timeline.h"

#include <sodium/crypto_shorthash.h>

typedef struct rule_result {
    tally tally;
    tally tenants; /* under `fair_by`; its keys are labels */
    bool keys_by_ip;
    bool reserves;          /* as written: see simulation_init */
    bool has_company;       /* with a study: another rule had a say in one of its requests */
    uint64_t vetoed_count;  /* requests that it allowed and another rule denied */
    uint64_t uncounted;     /* requests that it let pass for want of memory */
    uint64_t overage_count; /* requests that it allowed past a soft limit */
    uint64_t event_count;
    study *study; /* or NULL */
} rule_result;

typedef struct log_place {
    uint32_t log_index;
    uint64_t line_number;
} log_place;

typedef struct simulation {
    const ration_policy *policy;
    const vocabulary *words;
    int64_t first_us, last_us; /* of the requests that were decided */
    log_place first_place, last_place;
    int64_t now_us;
    int64_t events_due_us;

    tally overall; /* its keys are values of `ip` */
    timeline timeline;
    rule_result *rules;
    uint64_t addressless_count;
    uint64_t late_count; /* requests that came when the clock had passed them */
    int64_t latest_by_us;

    ration_engine *engine;
    ration_decision *decision;
    rn_selection *selection; /* NULL unless a study needs one */
    ration_attribute *attributes;
    GArray *replayed_names; /* of rules; NULL if that is all of them */
    rn_value ip;
    GString *label;
    spool spool;
    unsigned char hash_key[crypto_shorthash_KEYBYTES]; /* a log holds keys that clients chose */
} simulation;

/* A log has no releases, so under it a concurrency rule would only fill up. */
static inline bool simulation_replays(const rn_rule *rule)
{
    return !rn_holds_slots(rule->algorithm);
}

/* Comparisons and suggestions try a key's costs under other terms, with no values or tenants. */
static inline bool simulation_tries_others(const rn_rule *rule)
{
    return rn_is_rate(rule->algorithm) && !rule->fair_by;
}

/* Returns an error to g_free, or NULL. Clear it either way, and do not move it. It takes `reserve`
 * off the policy's rules, so no engine may have that policy yet. */
char *simulation_init(simulation *run, const replay_options *options, const vocabulary *words);
void simulation_clear(simulation *run);

/* Returns why the engine refused the request, which lasts until the next call, or NULL. */
const char *simulation_decide(simulation *run, const entry *request);

/* After the last request. */
void simulation_finish(simulation *run);

#endif
