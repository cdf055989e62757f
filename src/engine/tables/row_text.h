/* A row as a store keeps it. This is a stored format, which docs/state-format.md describes. */
#ifndef RATION_ENGINE_TABLES_ROW_TEXT_H
#define RATION_ENGINE_TABLES_ROW_TEXT_H

#include "engine/tables/row.h"

#define RN_TABLES_COLLECTION "tables"

/* These append valid UTF-8 on one line. An id has no space. */
void rn_row_append_id(GString *out, const char *table, rn_row_key key);
void rn_row_append_text(GString *out, const rn_row *row);

/* Bytes as hex digits, and back. The second is false unless those are all lower-case digits. */
void rn_append_hex(GString *out, ration_text bytes);
bool rn_read_hex(ration_text digits, unsigned char *bytes);

/* These three return false if what they read is damaged. The results lie in `room`. */
bool rn_row_read_id(const char *id, GString *room, const char **table, rn_row_key *key);
bool rn_row_read_version(const char *text, int64_t *version);
bool rn_row_read_columns(const char *text, GString *room, ration_text *columns);

#endif
