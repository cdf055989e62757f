/* A history in words, and whether it broke a promise. */
#ifndef RATION_TESTS_SIMULATION_STORY_H
#define RATION_TESTS_SIMULATION_STORY_H

#include <glib.h>
#include <stdbool.h>

void story_begin(void);

/* Adds a line, with the time since the beginning. Nothing is added after a broken promise. */
void story_tell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The line is for when `is_kept` is false. */
void story_expect(bool is_kept, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool story_has_failed(void);
const GString *story_text(void);

#endif
