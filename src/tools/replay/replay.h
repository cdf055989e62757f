/* Runs logs through a policy:
 *
 *   log_file -> merge -> order -> simulation -> results -> text or page
 */
#ifndef RATION_TOOLS_REPLAY_REPLAY_H
#define RATION_TOOLS_REPLAY_REPLAY_H

#include "tools/replay/options.h"

#include <glib.h>
#include <jansson.h>

/* The results, as in results.h. NULL on an error, which `error` then holds, for g_free. */
json_t *replay_run(const replay_options *options, char **error);

/* These append the results for a terminal, and as a page that needs no other file. */
void replay_write_text(GString *out, const json_t *results, bool shows_comparison);
void replay_write_page(GString *out, const json_t *results);

#endif
