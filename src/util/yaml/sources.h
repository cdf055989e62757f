/* The files that something was read from, as they were then, to tell when they have changed. */
#ifndef RATION_UTIL_YAML_SOURCES_H
#define RATION_UTIL_YAML_SOURCES_H

#include <glib.h>
#include <ration/engine.h>

typedef struct rn_sources {
    GPtrArray *paths; /* without streams, which cannot be read again */
    GString *stamp;
    GChecksum *contents;
    bool has_stream;
    bool lacked_descriptor; /* a file could not be opened, through no fault of its own */
} rn_sources;

/* Counted: each hold needs a release. */
rn_sources *rn_sources_new(void);
rn_sources *rn_sources_hold(rn_sources *sources);
void rn_sources_release(rn_sources *sources);

/* Just before the file is read, so that any later change shows. It need not exist. */
void rn_sources_add(rn_sources *sources, const char *path);
void rn_sources_add_contents(rn_sources *sources, ration_text contents);

/* Notes the kind of an errno from reading one of them, and gives its text. */
const char *rn_sources_note_error(rn_sources *sources, int error);

/* What `stamp` would be now, for the caller to g_free. Links are followed, so it also changes when
 * a file is renamed over one of them, or a link on the way is swapped. */
char *rn_sources_stamp_now(const rn_sources *sources);

#endif
