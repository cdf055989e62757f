/* The rows of one table in a node's memory. One thread at a time, the writer, may change them. Any
 * other may read meanwhile, and waits at most for a pointer to be swapped or a row to be copied. */
#ifndef RATION_ENGINE_TABLES_ROWS_H
#define RATION_ENGINE_TABLES_ROWS_H

#include "engine/tables/row.h"

typedef struct rn_rows rn_rows;

rn_rows *rn_rows_new(void);
void rn_rows_free(rn_rows *rows);

/* Of rows that are no removals: those whose keys are digests, or the others; and all. */
size_t rn_rows_count_of(const rn_rows *rows, bool are_digests);
size_t rn_rows_count(const rn_rows *rows);

/* A copy in `room`, which stops allocating once it has grown to fit. NULL for none or a removal. */
const rn_row *rn_rows_read(rn_rows *rows, rn_row_key key, GString *room);

/* Starts to fetch what that will need. */
void rn_rows_prefetch(rn_rows *rows, rn_row_key key);

/* A walk goes through the keys in the order of their places, which differ between processes. */
uint64_t rn_place_of_key(rn_row_key key);

/* Copies the few rows and removals around `place` into `room`, for RN_EACH_ROW, and moves it past
 * them. False if those were the last. Start from 0. */
bool rn_rows_walk(rn_rows *rows, uint64_t *place, GString *room);

/* These are for the writer. What the first returns, a removal too, lasts until the next change. */
const rn_row *rn_rows_find(const rn_rows *rows, rn_row_key key);
size_t rn_rows_removal_count(const rn_rows *rows);

/* Keeps a copy of `row`, with that `load`, in place of what the key had. With NULL it has nothing.
 * Neither may point into what rn_rows_find gave. */
void rn_rows_put(rn_rows *rows, rn_row_key key, const rn_row *row, uint8_t load);

#endif
