/* Direct limits: those that come with a request, in place of a policy's rules. They work with every
 * store. Part of ration/engine.h, whose conventions hold here. */
#ifndef RATION_DIRECT_H
#define RATION_DIRECT_H

#include <ration/engine.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Keys that are counted under one name and algorithm, apart from all others and from the policy's.
 * A counter has room of its own, as a rule has, and lasts as long as its engine. */
typedef struct ration_counter ration_counter;

#define RATION_MAX_KEY_PARTS (RATION_MAX_ATTRIBUTES + 1)

/* Takes one of a counter's keys apart into named values, and returns how many. They point into the
 * key or to static text. Any thread may call it. People see them, and an override names them: it
 * holds for all keys with the same values, in any order, in all counters of the same name. */
typedef size_t ration_key_reader(ration_text key, ration_attribute parts[RATION_MAX_KEY_PARTS]);

/* Finds or makes a counter of any algorithm but concurrency and distinct. It takes a lock, so keep
 * the result. Without a `read_key`, a key is one value whose name is "key". */
RATION_API ration_status ration_engine_counter(ration_engine *engine, const char *name,
                                               ration_algorithm algorithm,
                                               ration_key_reader *read_key,
                                               ration_counter **counter);

/* Says whether a key of the counters called `name` can have these values, in some order: NULL if
 * so, and else a sentence from malloc. With NULL `parts` it says whether they can have any key. If
 * it knows the period of such keys, it sets `period_us`. Any thread may call it. */
typedef char *ration_key_checker(void *context, const char *name, const ration_attribute *parts,
                                 size_t count, int64_t *period_us);

/* Has the overrides under a counter's name checked when they are set. Without this, a counter with
 * a `read_key` takes any values. `context` must last as long as overrides are set or read. */
RATION_API ration_status ration_engine_check_keys(ration_engine *engine,
                                                  const ration_counter *counter,
                                                  ration_key_checker *check, void *context);

/* Windows that are the days, weeks, months or years of a time zone. */
typedef struct ration_calendar ration_calendar;

/* `unit` is "day", "week", "month" or "year", and `zone` as a rule's `timezone`. NULL if either is
 * unknown. It must outlast the decisions that use it. */
RATION_API ration_calendar *ration_calendar_new(const char *unit, const char *zone);
RATION_API void ration_calendar_free(ration_calendar *calendar);

typedef struct ration_direct_limit {
    ration_counter *counter;
    ration_text key; /* give it one period; under another, only a bucket keeps its time to fill */
    uint64_t count;  /* units per period; 0 denies everything */
    uint64_t burst;  /* the size of a bucket; default: count */
    int64_t period_us;
    ration_calendar *calendar; /* for a fixed window; default: aligned to the Unix epoch */
    uint64_t cost;             /* 0 counts as 1, unless `exact_cost` */
    bool exact_cost;
    bool shadow;      /* count, but never deny */
    bool any_of;      /* such limits deny only if all of them do; each that has room is charged */
    bool peeks;       /* have a say in a check, but charge nothing */
    bool unlimited;   /* count nothing, so that only a ban denies; it needs no period */
    bool needs_store; /* deny while the shared store gives no answer; default: count on this node */
    uint64_t reserved[2];
} ration_direct_limit;

/* The limits of one request, which are decided all or nothing. No two have the same counter and
 * key. The decision has a rule for each, in this order, under its counter's name. That
 * of an exempt key allows, with its whole limit remaining. */
typedef struct ration_direct {
    const ration_direct_limit *limits;
    size_t count;
} ration_direct;

/* ration_engine_submit, with NULL or an entry of `directs` for each request. Of a request whose
 * entry has limits only the operation is read: a check, peek, charge, refund or reset. */
RATION_API ration_status ration_engine_submit_direct(
    ration_engine *engine, const ration_request *requests, const ration_direct *directs,
    ration_decision *const *decisions, size_t count, ration_done_fn done, void *context);

#ifdef __cplusplus
}
#endif

#endif
