/* An HTTP connection over a socket pair, on a loop that the test turns. The clock is virtual, and
 * the engine can be made to answer later, as one with a remote store does. */
#ifndef RATION_TESTS_PROTOCOL_RIG_H
#define RATION_TESTS_PROTOCOL_RIG_H

#include "server/http/http.h"
#include "server/net/connection.h"
#include "support/test.h"

#define POST(target) "POST " target " HTTP/1.1\r\nHost: localhost\r\n\r\n"
#define GET(target) "GET " target " HTTP/1.1\r\nHost: localhost\r\n\r\n"

typedef enum store_pace {
    STORE_AT_ONCE,
    STORE_LATER,        /* pending until rig_complete */
    STORE_BEFORE_RETURN /* pending, but done before the submit returns */
} store_pace;

typedef struct test_rig {
    ration_engine *engine;
    decider *decider;
    net_loop *loop;
    net_service service;
    int client; /* the test's end of the connection */
    store_pace pace;
    size_t submit_count;
    ration_request last_request; /* its pointers are stale */
} test_rig;

extern test_rig rig;

/* cmocka fixtures. The policy allows 3 a day for each `key`. */
int rig_start(void **state);
int rig_start_off_loopback(void **state);
int rig_start_with(http_settings settings); /* it fills in the engine */
int rig_stop(void **state);

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_start, rig_stop)

/* These three then turn the loop until it has nothing left to do. */
void rig_send(const char *bytes);
void rig_advance(uint64_t time_ms);
void rig_complete(void); /* from another thread */

void rig_turn(void);

/* Everything that has come since the last call. It lasts until the next. */
const char *rig_received(void);

/* Asserts that what has come holds these texts in this order, and as many replies as given. */
#define assert_replies(count, ...) rig_assert_replies(count, (const char *[]){__VA_ARGS__, NULL})
void rig_assert_replies(size_t count, const char *const *texts);

static inline bool rig_is_open(void)
{
    return rig.loop->connections.length > 0;
}

#endif
