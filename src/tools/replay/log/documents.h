/* JSON that is not one object a line: an array, objects that are indented or run together, or an
 * array behind a name, as in {"records": [...]}. It finds where each object ends, in bounded
 * memory, and leaves the parsing to json_line.h. */
#ifndef RATION_TOOLS_REPLAY_LOG_DOCUMENTS_H
#define RATION_TOOLS_REPLAY_LOG_DOCUMENTS_H

#include "tools/replay/log/lines.h"

typedef struct document {
    bool is_open;
    bool is_list;
    bool is_named;        /* so the list is in an object, whose other members are passed over */
    uint64_t line_number; /* on which the latest object starts */
    bool is_too_long;     /* the latest object was, and is given as empty */
} document;

/* Opens it, if the latest line starts one. */
bool document_open(document *json, lines *in, ration_text line);

/* The next object, which lasts until the next call. After the last, `in` gives lines again. */
bool document_next(document *json, lines *in, ration_text *object);

#endif
