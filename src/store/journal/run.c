#include "store/journal/run.h"

#define COLUMNS                                                                                    \
    "jumped_us, skew_us, earlier_skew_us, moves_windows, boot, boot_offset_us, nodes, written_us"

rn_run rn_run_read(rn_database *database)
{
    rn_run run = {0};
    if (!rn_query_number(database, "SELECT 1 FROM sqlite_master WHERE name = 'run'"))
        return run;
    sqlite3_stmt *row = rn_query(database,
                                 "SELECT " COLUMNS " FROM run WHERE checksum IS checksum(" COLUMNS
                                 ") AND written_us = (SELECT written_us FROM store)",
                                 "");
    while (rn_next_row(database, row)) {
        int64_t *fields[] = {&run.jump.at,       &run.jump.skew, &run.jump.earlier_skew,
                             &run.moves_windows, &run.boot,      &run.boot_offset_us,
                             &run.node_count};
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
            *fields[i] = sqlite3_column_int64(row, (int)i);
    }
    return run;
}

void rn_run_write(rn_database *database, const rn_run *run)
{
    if (!run->jump.at && run->node_count <= 1) {
        RN_EXECUTE(database, "DROP TABLE IF EXISTS run", "");
        return;
    }
    RN_EXECUTE(database, "CREATE TABLE IF NOT EXISTS run (" COLUMNS ", checksum)", "");
    RN_EXECUTE(database, "DELETE FROM run", "");
    RN_EXECUTE(database,
               "INSERT INTO run SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, written_us,"
               " checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, written_us) FROM store",
               "iiiiiii", run->jump.at, run->jump.skew, run->jump.earlier_skew, run->moves_windows,
               run->boot, run->boot_offset_us, run->node_count);
}
