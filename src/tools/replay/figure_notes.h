/* Notes on how the timeline and the comparison were made. */
#ifndef RATION_TOOLS_REPLAY_FIGURE_NOTES_H
#define RATION_TOOLS_REPLAY_FIGURE_NOTES_H

#include "tools/replay/notes.h"

/* Adds to the list of notes_json. */
void figure_notes_add(json_t *notes, const simulation *run, const merge *logs);

#endif
