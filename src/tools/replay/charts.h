/* The page's charts. They are plain elements sized in percent, so they fit any width, keep their
 * text at its size and need no script. */
#ifndef RATION_TOOLS_REPLAY_CHARTS_H
#define RATION_TOOLS_REPLAY_CHARTS_H

#include "tools/replay/view.h"

void chart_traffic(GString *out, const json_t *results);
void chart_peaks(GString *out, const json_t *rule);

#endif
