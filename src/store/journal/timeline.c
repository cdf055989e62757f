/* A run writes the times of its own clock, which no jump of the wall clock moves, and notes the
 * last jump beside them. So a kill at any moment leaves times that agree with each other, and the
 * next start has only to find out how long the node was down. Where that is in doubt it takes the
 * shortest answer, which frees the least. */
#include "store/journal/timeline.h"

#include "store/blob.h"
#include "store/journal/record.h"

#define LEAST_SHIFT_US G_USEC_PER_SEC
#define DOUBT_US (RATION_HOUR / 1000)              /* for so long a jump may still be a fault */
#define FORGET_US (3 * (RATION_MAX_PERIOD / 1000)) /* by then no window has known the old clock */

static int64_t this_boot(void)
{
    g_autofree char *id = NULL;
    uint64_t hash = 0;
    if (g_file_get_contents("/proc/sys/kernel/random/boot_id", &id, NULL, NULL)) {
        for (const char *letter = id; *letter; letter++)
            hash = hash * 131 + (unsigned char)*letter;
    }
    return (int64_t)hash;
}

static void shift_row(rn_database *database, sqlite3_stmt *row, int64_t by_us)
{
    const rn_algorithm *algorithm = rn_kind_named((const char *)sqlite3_column_text(row, 5));
    int64_t counter = sqlite3_column_int64(row, 1);
    int64_t written_us = sqlite3_column_int64(row, 2);
    size_t size = (size_t)sqlite3_column_bytes(row, 4);
    g_autofree void *records = g_memdup2(sqlite3_column_blob(row, 4), size);
    if (rn_checksum(database, counter, written_us, records, size) != sqlite3_column_int64(row, 3) ||
        (algorithm && !rn_shift_records(algorithm, records, size, by_us))) {
        rn_database_fail(database, RN_BAD_CHECKSUM);
        return;
    }
    written_us = RN_MAX(written_us + by_us, 0);
    RN_EXECUTE(database,
               "UPDATE journal SET written_us = ?, checksum = ?, records = ? WHERE sequence = ?",
               "iibi", written_us, rn_checksum(database, counter, written_us, records, size),
               records, size, (int64_t)sqlite3_column_int64(row, 0));
}

static void shift_override(rn_database *database, sqlite3_stmt *row, int64_t by_us,
                           rn_shift_text_fn *shift_text)
{
    const char *old = (const char *)sqlite3_column_text(row, 1);
    g_autofree char *text = old ? shift_text(old, by_us) : NULL;
    if (text)
        RN_EXECUTE(database,
                   "UPDATE overrides SET text = ?1, expires_us = expires_us + ?2,"
                   " checksum = checksum(id, ?1, expires_us + ?2) WHERE rowid = ?3",
                   "tii", text, by_us, (int64_t)sqlite3_column_int64(row, 0));
}

/* The same run, told in the wall clock's times. */
static rn_run levelled(rn_run run)
{
    int64_t by_us = run.jump.skew;
    run.jump = (rn_jump){RN_MAX(run.jump.at + by_us, 1), 0, run.jump.earlier_skew - by_us};
    run.boot_offset_us += by_us;
    return run;
}

/* Moves all times by the run's skew, or none. A failure is no error, as the run says the same. */
static bool level_file(rn_database *database, const rn_run *run, rn_shift_text_fn *shift_text)
{
    int64_t by_us = run->jump.skew;
    if (database->error)
        return false;
    RN_EXECUTE(database, "BEGIN IMMEDIATE", "");
    sqlite3_stmt *rows = rn_query(database,
                                  "SELECT sequence, counter, written_us, checksum, records,"
                                  " (SELECT algorithm FROM counters WHERE number = counter)"
                                  " FROM journal ORDER BY 1",
                                  "");
    while (rn_next_row(database, rows))
        shift_row(database, rows, by_us);
    rows = rn_query(database, "SELECT rowid, text FROM overrides ORDER BY 1", "");
    while (rn_next_row(database, rows))
        shift_override(database, rows, by_us, shift_text);
    RN_EXECUTE(database,
               "UPDATE store SET written_us = max(written_us + ?1, 0),"
               " checksum = checksum(max(written_us + ?1, 0))",
               "i", by_us);
    rn_run level = levelled(*run);
    rn_run_write(database, &level);
    bool is_level = rn_database_commit(database);
    g_clear_pointer(&database->error, g_free);
    return is_level;
}

/* What time it is now among the file's times, which end at `written_us`. */
static int64_t find_present(const rn_run *last, int64_t written_us, int64_t wall_us,
                            int64_t elapsed_us)
{
    if (last->jump.at && last->boot && last->boot == this_boot())
        return RN_MAX(elapsed_us + last->boot_offset_us, written_us);
    int64_t by_last_us = wall_us - last->jump.skew;
    int64_t by_earlier_us = wall_us - last->jump.earlier_skew;
    if (written_us - last->jump.at < DOUBT_US && by_earlier_us >= written_us &&
        (by_earlier_us < by_last_us || by_last_us < written_us))
        return by_earlier_us;
    return RN_MAX(by_last_us, written_us);
}

int64_t rn_timeline_resume(rn_database *database, const rn_run *last, rn_clock *clock,
                           rn_shift_text_fn *shift_text)
{
    int64_t written_us =
        rn_query_number(database, "SELECT max(written_us, coalesce((SELECT written_us FROM journal"
                                  " ORDER BY sequence DESC LIMIT 1), 0)) FROM store");
    int64_t own_us = rn_clock_now_ns(clock) / 1000;
    int64_t wall_us = own_us + rn_last_jump(&clock->jumps).skew;
    int64_t elapsed_us = own_us - clock->offset_ns / 1000;
    int64_t now_us = find_present(last, written_us, wall_us, elapsed_us);
    if (now_us > RN_LATEST_NS / 1000)
        return 0; /* loading refuses it */

    int64_t skew_us = wall_us - now_us;
    rn_run run = {last->jump, last->moves_windows, this_boot(), now_us - elapsed_us,
                  last->node_count};
    if (ABS(skew_us - last->jump.skew) >= RN_MIN_JUMP_NS / 1000) {
        run.jump = (rn_jump){now_us, skew_us, last->jump.skew};
        /* A clock that is merely behind the file may as well be the wrong one of the two. */
        run.moves_windows |= skew_us > last->jump.skew;
    }
    if (ABS(run.jump.skew) >= LEAST_SHIFT_US && level_file(database, &run, shift_text)) {
        now_us += run.jump.skew;
        run = levelled(run);
    }
    if (!run.jump.skew && now_us - run.jump.at > FORGET_US)
        run = (rn_run){0};
    rn_clock_resume(clock, (now_us - own_us) * 1000, run.jump, run.moves_windows);
    return skew_us;
}

bool rn_timeline_note(rn_run *run, const rn_clock *clock)
{
    rn_jump jump = rn_last_jump(&clock->jumps);
    bool moves_windows = clock->jumps.moves_windows;
    if (memcmp(&jump, &run->jump, sizeof jump) == 0 && moves_windows == run->moves_windows)
        return false;
    *run = (rn_run){jump, moves_windows, this_boot(), clock->offset_ns / 1000, run->node_count};
    return true;
}

void rn_timeline_leave(rn_database *database, const rn_run *run, rn_shift_text_fn *shift_text)
{
    if (run->jump.skew <= -LEAST_SHIFT_US)
        level_file(database, run, shift_text);
}
