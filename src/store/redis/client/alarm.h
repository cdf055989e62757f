/* A timer for timeouts. The loop reads its sockets once more before the alarm rings, so that a
 * process which was itself stalled does not take its peer for late. */
#ifndef RATION_STORE_REDIS_CLIENT_ALARM_H
#define RATION_STORE_REDIS_CLIENT_ALARM_H

#include <uv.h>

#define RN_NS_PER_MS UINT64_C(1000000)

typedef struct rn_alarm rn_alarm;

/* Whatever was due by `judged_ns`, which is by uv_hrtime, and has not come is late. */
typedef void rn_alarm_ring(void *context, uint64_t judged_ns);

rn_alarm *rn_alarm_new(uv_loop_t *loop, rn_alarm_ring *ring, void *context);
void rn_alarm_free(rn_alarm *alarm);

/* Rings once, at the earliest of the times given since it last rang. */
void rn_alarm_ring_by(rn_alarm *alarm, uint64_t due_ns);

#endif
