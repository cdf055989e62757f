/* A server without sockets, on a clock that stands still, for the targets that speak a protocol. */
#ifndef RATION_TESTS_FUZZ_RIG_H
#define RATION_TESTS_FUZZ_RIG_H

#include "fuzz/fuzz.h"
#include "server/envoy/service.h"

#define RIG_TOKEN "sesame"

/* A listener's settings are the bits of a byte, as in the digits "0" to "7". */
enum {
    RIG_WITH_TOKEN = 1,
    RIG_OFF_LOOPBACK = 2,
    RIG_LEGACY_HEADERS = 4
};

typedef struct rig {
    ration_engine *engine;
    decider *decider;
    envoy_settings envoy;
    const char *token; /* RIG_TOKEN or NULL */
    bool is_loopback;
} rig;

/* Every start gives the same policy, hash key and tickets, and no use. */
rig rig_start(uint8_t settings);

/* Gives `envoy` its service, with the domain "d". */
void rig_add_envoy(rig *self);

/* Free the protocol's context after this. */
void rig_stop(rig *self);

/* Sends the input to a new session, hangs up, and gives all that came back. Without a `seed` the
 * input comes in one read, and otherwise in pieces of random sizes. Held replies come at once. */
GString *rig_converse(const net_protocol *protocol, void *context, ration_text input,
                      uint64_t *seed);

/* Shows both if they differ. */
void rig_require_same(const GString *whole, const GString *split);

#endif
