/* Joins the times in a file to the system's clock, across a restart. */
#ifndef RATION_STORE_JOURNAL_TIMELINE_H
#define RATION_STORE_JOURNAL_TIMELINE_H

#include "core/base/clock.h"
#include "store/journal/run.h"

/* An override's text with its times moved, to g_free. NULL leaves it as it is. */
typedef char *rn_shift_text_fn(const char *text, int64_t by_us);

/* Sets a system clock that nobody uses yet, and whose tick is a microsecond, to go on from the
 * file. If the file's times are then not the wall clock's, it moves them there if it can write.
 * Returns how far the wall clock was ahead of them. */
int64_t rn_timeline_resume(rn_database *database, const rn_run *last, rn_clock *clock,
                           rn_shift_text_fn *shift_text);

/* Brings the run up to date with the clock. True if that changed it. */
bool rn_timeline_note(rn_run *run, const rn_clock *clock);

/* For a file that is complete: moves its times back if they are ahead of the wall clock. */
void rn_timeline_leave(rn_database *database, const rn_run *run, rn_shift_text_fn *shift_text);

#endif
