/* What the file knows of the run that wrote it, besides use: how its times stand to the wall clock,
 * and how many nodes there were. It lies in a table that only a file with something to say has, and
 * that a reader of format 1 may ignore. */
#ifndef RATION_STORE_JOURNAL_RUN_H
#define RATION_STORE_JOURNAL_RUN_H

#include "store/journal/database.h"

typedef struct rn_run {
    rn_jump jump; /* in microseconds */
    int64_t moves_windows;
    int64_t boot;           /* names the machine's boot; 0 if unknown */
    int64_t boot_offset_us; /* the file's time less CLOCK_BOOTTIME */
    int64_t node_count;     /* 0 if unknown */
} rn_run;

/* All zero if there is none, or if a Ration that does not keep it has written the file since. */
rn_run rn_run_read(rn_database *database);

/* In a transaction, after any change to the `store` table. */
void rn_run_write(rn_database *database, const rn_run *run);

#endif
