/* The real world: standard input, output and error, and the monotonic clock. */
#ifndef RATION_TOOLS_PACE_STREAMS_H
#define RATION_TOOLS_PACE_STREAMS_H

#include "tools/pace/meter.h"
#include "tools/pace/world.h"

typedef struct pace_streams {
    pace_world world;
    pace_meter meter;
    bool shows_meter;
    bool shares_terminal; /* the output goes where the meter is */
    bool is_mid_line;     /* on that terminal */
    bool is_cut_off;      /* nobody reads the output any more */
    bool has_failed;
} pace_streams;

/* Call it before opening any file, which would take the place of a stream that is closed. It
 * ignores SIGPIPE from then on. False after reporting an error. */
bool pace_streams_open(pace_streams *streams, bool counts_bytes, bool is_quiet);

/* False if a read or write failed, which has been reported. A closed pipe is no failure. */
bool pace_streams_finish(pace_streams *streams);

#endif
