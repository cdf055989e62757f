/* A row as a node keeps it, in one piece with no padding, as there may be millions. */
#ifndef RATION_ENGINE_TABLES_ROW_H
#define RATION_ENGINE_TABLES_ROW_H

#include "policy/columns.h"

typedef struct rn_row_key {
    ration_text bytes; /* a normalised value, or its rn_digest */
    bool is_digest;
} rn_row_key;

/* The start of a secret key is kept as a first column, without a name. */
typedef struct __attribute__((packed)) rn_row {
    uint16_t size; /* of all of it */
    uint16_t key_size;
    uint8_t tag;  /* rows.c's */
    uint8_t load; /* the number of the last full load in which it was seen */
    bool is_digest : 1;
    bool is_removal : 1; /* then it has, in place of columns, the time until which it is kept */
    int64_t version;     /* Unix microseconds by the store's clock, or one more than the last */
    char bytes[];        /* the key, and then the columns */
} rn_row;

/* These two are to g_free. The key has at most RATION_MAX_VALUE_SIZE bytes, and the columns are
 * within the limits of ration/tables.h. `until_us` is monotonic. */
rn_row *rn_row_new(rn_row_key key, ration_text columns, int64_t version);
rn_row *rn_removal_new(rn_row_key key, int64_t version, int64_t until_us);

int64_t rn_removal_until_us(const rn_row *removal);

static inline rn_row_key rn_row_key_of(const rn_row *row)
{
    return (rn_row_key){{row->bytes, row->key_size}, row->is_digest};
}

static inline ration_text rn_row_columns(const rn_row *row)
{
    return (ration_text){row->bytes + row->key_size,
                         row->is_removal ? 0 : row->size - sizeof *row - row->key_size};
}

static inline bool rn_row_has_key(const rn_row *row, rn_row_key key)
{
    return row->is_digest == key.is_digest && rn_text_equal(rn_row_key_of(row).bytes, key.bytes);
}

/* For rows that lie one after another. */
// NOLINTBEGIN(bugprone-macro-parentheses): `row` is the name being declared
#define RN_EACH_ROW(row, bytes, total_size)                                                        \
    for (const rn_row *row = (const void *)(bytes); (const char *)(row) < (bytes) + (total_size);  \
         (row) = (const void *)((const char *)(row) + (row)->size))
// NOLINTEND(bugprone-macro-parentheses)

#endif
