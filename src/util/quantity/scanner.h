/* The pieces that counts, durations and limits are written with. Only their parsers use it. */
#ifndef RATION_UTIL_QUANTITY_SCANNER_H
#define RATION_UTIL_QUANTITY_SCANNER_H

#include "util/quantity/quantity.h"
#include "util/text/text.h"

/* Once `problem` is set it stays, so a parser can take all its steps and look at the end. */
typedef struct rn_scanner {
    ration_text whole;
    ration_text rest;
    char *problem;
} rn_scanner;

typedef struct rn_fraction {
    unsigned __int128 numerator;
    unsigned __int128 denominator;
} rn_fraction;

typedef struct rn_span {
    int64_t length_us;              /* past RN_LONGEST_WAIT_US it is only known to be so */
    rn_calendar_unit calendar_unit; /* if written as one day, week, month or year */
} rn_span;

rn_scanner rn_scanner_of(ration_text text);

/* Sets the problem, unless there is one, to the quoted input followed by the formatted text. */
void rn_scan_fail(rn_scanner *scanner, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes `word`, in any letter case, if it comes next. */
bool rn_scan_word(rn_scanner *scanner, const char *word);

/* These fail with `form`, as in "is not a share; write it like 80%", where nothing fits. Each
 * gives its fraction in lowest terms. */
rn_fraction rn_scan_number(rn_scanner *scanner, const char *form);
rn_fraction rn_scan_count(rn_scanner *scanner, const char *form); /* "10", "1.5k", "2MiB", "5r" */

/* All that is left, as "min", "1.5s" or "1h30m". */
rn_span rn_scan_span(rn_scanner *scanner, const char *form);

/* Fails with `form` if anything is left, and hands over the problem. */
char *rn_scan_end(rn_scanner *scanner, const char *form);

#endif
