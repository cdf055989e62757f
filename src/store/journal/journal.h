/* What goes into the file. A commit appends the records of the keys that changed, so it costs the
 * same however large the file is. It is told those of durable counters, and a save finds the others
 * by the marks in their tables. From time to time a rewrite appends all live keys, a step in each
 * commit, and then deletes the rows from before it began. That is how superseded records, drained
 * keys and the keys of rules that are gone leave the file. One thread at a time. */
#ifndef RATION_STORE_JOURNAL_JOURNAL_H
#define RATION_STORE_JOURNAL_JOURNAL_H

#include "store/journal/counter.h"
#include "store/journal/database.h"
#include "store/journal/record.h"
#include "store/journal/run.h"

typedef struct rn_rewrite {
    bool running;
    int64_t last_old_row;
    size_t counter; /* the next to copy; after the last, old rows are being deleted */
    uint64_t fingerprint;
    size_t copied_bytes;
} rn_rewrite;

/* Where a save has got to. A large one takes several commits, so that answers need not wait long.
 */
typedef struct rn_save {
    bool running;
    size_t counter;
    uint64_t fingerprint;
} rn_save;

typedef struct rn_journal {
    rn_database database;
    int64_t now_us; /* the latest time that it has been told */

    GArray *counters;     /* those that are kept up to date */
    GHashTable *by_table; /* into `counters` */
    int64_t last_number;
    rn_run run;
    bool counters_changed; /* or the run */

    rn_save save;
    rn_rewrite rewrite;
    bool wants_rewrite;
    int64_t rewritten_us;
    size_t live_bytes;     /* as of the last rewrite */
    size_t appended_bytes; /* since it began */
    GByteArray *records;
} rn_journal;

/* Leaves `database` to the caller, who opens and closes it. */
void rn_journal_init(rn_journal *journal);
void rn_journal_destroy(rn_journal *journal);

/* Takes over the array, and forgets the tables that are not in it. */
void rn_journal_track(rn_journal *journal, GArray *counters);

/* Takes over an array of counters that are new, and tracks these too. */
void rn_journal_add(rn_journal *journal, GArray *counters);

/* The next commits are to hold all that has changed so far, if anything has. */
void rn_journal_start_save(rn_journal *journal);

/* A commit is these two, with any other statements between them. `changes` is an array of
 * rn_change, which gets sorted. After a failure, later commits make up for what was lost. */
void rn_journal_begin(rn_journal *journal);
bool rn_journal_commit(rn_journal *journal, GArray *changes);

/* Whether a commit without changes would have something to do. */
bool rn_journal_has_work(const rn_journal *journal);

/* Whether the file holds all the use of the durable counters. */
bool rn_journal_is_complete(const rn_journal *journal);

/* Replaces all rows by the tracked counters' live keys, in one transaction. */
bool rn_journal_replace_all(rn_journal *journal);

#endif
