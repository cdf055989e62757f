/* Reads CSV as spreadsheets save it: commas, semicolons or tabs, any line ends, and quotes. */
#ifndef RATION_UTIL_CSV_READER_H
#define RATION_UTIL_CSV_READER_H

#include "util/text/text.h"

/* A file's bytes as UTF-8 without a byte order mark, to g_free. They are UTF-8, or UTF-16 with such
 * a mark. Else NULL, with a static `problem` and its line, which is 0 for the file as a whole. */
char *rn_csv_decode(ration_text bytes, const char **problem, unsigned *line);

typedef struct rn_csv_reader {
    GArray *cells;       /* of ration_text, terminated and without the space around them */
    unsigned line;       /* on which that record starts, from 1 */
    const char *problem; /* static: why there is no next record, unless the text has ended */

    struct csv_parser *parser;
    bool has_record;
    const char *next;
    unsigned next_line;
    GString *room;
} rn_csv_reader;

/* Finds the separator. `text` is terminated, and must outlast the reader. */
void rn_csv_reader_init(rn_csv_reader *reader, const char *text);
void rn_csv_reader_clear(rn_csv_reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rn_csv_reader, rn_csv_reader_clear)

/* Reads the next record that is not all blank, and takes off the guard that writer.h puts before a
 * formula. False at the end, or with a `problem`. */
bool rn_csv_next(rn_csv_reader *reader);

/* Empty past the record's end. */
static inline ration_text rn_csv_cell(const rn_csv_reader *reader, size_t index)
{
    return index < reader->cells->len ? g_array_index(reader->cells, ration_text, index)
                                      : ration_text_of("");
}

#endif
