/* A command's flags as one table, from which parsing, --help and environment variables follow.
 * Arguments and values pass through as bytes, whatever the locale, and last as long as the process.
 */
#ifndef RATION_TOOLS_CLI_OPTIONS_H
#define RATION_TOOLS_CLI_OPTIONS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Either a switch, with `on`, or a flag that takes a value, with `value_name` and `value` or
 * `values`. */
typedef struct cli_flag {
    const char *name; /* without its dashes; NULL ends the table */
    const char *help;
    bool *on;
    const char **value; /* what it holds beforehand is the default, and shows in --help */
    const char *value_name;
    bool in_environment; /* RATION_LEGACY_HEADERS then stands in for a missing --legacy-headers */
    char letter;         /* of its short form, if it has one */
    const char *const **values; /* of a flag that may be repeated; they end with NULL */
} cli_flag;

typedef struct cli_syntax {
    const char *name;      /* "lint" */
    const char *arguments; /* for the usage line: "POLICY ..." */
    const char *about;     /* lines of up to 80 columns, with no break after the last */
    const char *example;   /* one command line */
    const cli_flag *flags;
} cli_syntax;

typedef struct cli_line {
    char **arguments; /* those that are not flags; they point into argv */
    size_t argument_count;
    int exit_code; /* for the command to return when options_parse gives false */
} cli_line;

/* Fills in the flags' targets and `line`. False if the command should end now, because it has
 * printed its help or an error. */
bool options_parse(const cli_syntax *syntax, int argc, char **argv, cli_line *line);

/* Prints "ration NAME: ..." and where to find help on standard error, and returns EXIT_USAGE. */
int options_error(const cli_syntax *syntax, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These read a flag's value as people write it, such as 2M or 256MiB. They report a mistake, with
 * `advice` on what to give, and return false. */
bool options_read_number(const cli_syntax *syntax, const char *flag, const char *text,
                         uint64_t least, uint64_t most, const char *advice, size_t *number);
bool options_read_memory(const cli_syntax *syntax, const char *text, size_t *bytes);

#endif
