/* What the commands that read files share when they report on them. */
#ifndef RATION_TOOLS_CLI_REPORT_H
#define RATION_TOOLS_CLI_REPORT_H

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

/* Prints a path with whatever would upset a terminal escaped. */
void report_path(FILE *out, const char *path);

/* Prints mistakes on standard error, after all that standard output has been given so far. */
void report_errors(const char *errors);

/* An object with `file`, and `errors` as a list of lines. `errors` may be NULL. */
json_t *report_file_json(const char *path, const char *errors);

/* Prints one line on standard output, and frees `report`. */
void report_json(json_t *report);

#endif
