/* Secrets, which come from a flag or from a file. */
#ifndef RATION_TOOLS_CLI_SECRET_H
#define RATION_TOOLS_CLI_SECRET_H

#include "tools/cli/options.h"

/* `*secret` is the value of --`name`, and `path` that of --`name`-file; either may be NULL. Leaves
 * the secret, which lasts as long as the process, or NULL. False after reporting a mistake. */
bool secret_read(const cli_syntax *syntax, const char *name, const char *path, const char **secret);

#endif
