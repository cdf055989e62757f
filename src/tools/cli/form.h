/* A request as it is typed, NAME=VALUE ..., and as it is sent. */
#ifndef RATION_TOOLS_CLI_FORM_H
#define RATION_TOOLS_CLI_FORM_H

#include "tools/cli/options.h"

/* Splits NAME=VALUE. NULL after reporting a mistake. */
GStrv form_read_pair(const cli_syntax *syntax, const char *argument);

/* Does nothing if `value` is NULL. */
void form_add_pair(GString *form, const char *name, const char *value);

/* The arguments, and `cost` and `rules` unless they are NULL, as a form to g_free. NULL after
 * reporting a mistake. */
char *form_from_line(const cli_syntax *syntax, const cli_line *line, const char *cost,
                     const char *rules);

#endif
