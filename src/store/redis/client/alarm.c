/* The timer fires a millisecond early and then again, and libuv polls between the two. */
#include "store/redis/client/alarm.h"

#include <glib.h>

struct rn_alarm {
    uv_timer_t timer; /* first, as libuv hands back this pointer */
    uint64_t due_ns;
    uint64_t judged_ns;
    rn_alarm_ring *ring;
    void *context;
};

static void fire(uv_timer_t *timer)
{
    rn_alarm *alarm = (rn_alarm *)timer;
    if (alarm->judged_ns >= alarm->due_ns) {
        alarm->due_ns = UINT64_MAX;
        alarm->ring(alarm->context, alarm->judged_ns);
        return;
    }
    alarm->judged_ns = uv_hrtime() + RN_NS_PER_MS;
    uv_timer_start(timer, fire, 1, 0);
}

rn_alarm *rn_alarm_new(uv_loop_t *loop, rn_alarm_ring *ring, void *context)
{
    rn_alarm *alarm = g_new(rn_alarm, 1);
    *alarm = (rn_alarm){.due_ns = UINT64_MAX, .ring = ring, .context = context};
    uv_timer_init(loop, &alarm->timer);
    return alarm;
}

static void free_closed(uv_handle_t *timer)
{
    g_free(timer);
}

void rn_alarm_free(rn_alarm *alarm)
{
    uv_close((uv_handle_t *)&alarm->timer, free_closed);
}

void rn_alarm_ring_by(rn_alarm *alarm, uint64_t due_ns)
{
    if (due_ns >= alarm->due_ns)
        return;
    alarm->due_ns = due_ns;
    alarm->judged_ns = 0;
    uint64_t due_ms = due_ns / RN_NS_PER_MS;
    uint64_t now_ms = uv_now(alarm->timer.loop);
    uv_timer_start(&alarm->timer, fire, due_ms > now_ms ? due_ms - now_ms : 0, 0);
}
