/* The one way in which anything variable gets into the page. */
#ifndef RATION_TOOLS_REPLAY_MARKUP_H
#define RATION_TOOLS_REPLAY_MARKUP_H

#include "tools/replay/view.h"

/* Appends the format as markup and its arguments as text. */
G_GNUC_PRINTF(2, 3) void markup(GString *out, const char *format, ...);

/* With `skips_idle`, it leaves out the rows that have no requests. */
void markup_table(GString *out, const view_table *table, bool skips_idle);

#endif
