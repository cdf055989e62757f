/* The keys that one thread has denied lately, in fixed room.
 *
 * It samples and holds: new keys are taken in at a capped rate, and every denial of a key that is
 * held is counted. So a flood of keys costs one word's comparison a denial, and the more often a
 * key is denied, the sooner it is taken in. Only taking one in reads the key's bytes. The
 * rest of a request is read when a run begins or its tier or cost changes, at a capped rate too. */
#ifndef RATION_SERVER_MONITOR_RECORD_H
#define RATION_SERVER_MONITOR_RECORD_H

#include "server/monitor/denied_request.h"
#include "server/monitor/shared_name.h"
#include "util/quantity/quantity.h"

#include <ration/engine.h>

#define RECORD_SETS 128
#define RECORD_WAYS 8
#define RECORD_RUNS 4
#define RECORD_LABEL_SIZE 256
#define RECORD_ID_SIZE 64
#define RECORD_RUN_GAP_US (10 * RN_SECOND_US)
#define RECORD_QUIET_US (3600 * RN_SECOND_US) /* then a key's count starts afresh */

/* Denials for one reason, with no pause above RECORD_RUN_GAP_US. */
typedef struct denial_run {
    uint64_t count;
    int64_t first_us, last_us;
    int64_t retry_after_us; /* of the last */
    ration_reason reason;
} denial_run;

/* A key as people see it. */
typedef struct key_identity {
    shared_name *rule; /* each copy holds it */
    bool is_shadow;
    bool is_direct;
    uint64_t hash; /* as in ration_rule_detail */
    char id[RECORD_ID_SIZE];
    char label[RECORD_LABEL_SIZE];
} key_identity;

typedef struct recorded_key {
    uint64_t count; /* since `first_us` */
    uint64_t unlogged;
    denial_run runs[RECORD_RUNS]; /* newest first; an unused one has no count */
    int64_t first_us;
    uint64_t secrecy; /* under which the label was written: see record_secrecy */
    key_identity identity;
} recorded_key;

/* All that a denial of a held key touches, so that many of them fit the nearest cache. It is the
 * end of the key's newest run, which record_settle brings up to date. */
typedef struct record_tip {
    uint64_t tag; /* alike on all threads; 0 where there is no key */
    int64_t last_us;
    int64_t retry_after_us;
    uint32_t unsettled;
    uint16_t reason;
    uint16_t terms; /* a mark of the tier and cost of the key's recorded request; 0 for none */
} record_tip;

typedef struct denial_record {
    uint64_t marks[RECORD_SETS]; /* a byte of each way's tag */
    record_tip (*tips)[RECORD_WAYS];
    recorded_key (*keys)[RECORD_WAYS];
    denied_request (*requests)[RECORD_WAYS];
    int64_t intake_at_us;  /* no key is taken in before this */
    int64_t reading_at_us; /* likewise for a further request of a key */
    uint64_t unlogged;     /* denials of keys that are not held, or no longer */
    GHashTable *names;     /* a set of shared_name, so that taking a key in allocates nothing */
} denial_record;

void record_init(denial_record *record);
void record_destroy(denial_record *record);

/* The key at that place, with all of its denials; or NULL. */
recorded_key *record_settle(denial_record *record, size_t set, size_t way);

void record_forget(denial_record *record, size_t set, size_t way);

/* A ration_denial_fn whose context is a record. */
void record_denial(void *context, const ration_denial *denial);

/* Cuts a long one between characters. */
void record_copy_label(char room[RECORD_LABEL_SIZE], const char *label);

/* Differs between policies that keep different attributes secret. */
uint64_t record_secrecy(const ration_policy *policy);

#endif
