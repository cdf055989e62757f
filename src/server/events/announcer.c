#include "server/events/announcer.h"

#include "server/events/webhook.h"
#include "server/request/usage_json.h"
#include "util/io/thread.h"
#include "util/quantity/timestamp.h"

#include <stdlib.h>

#define TURN_MS 50 /* the longest that the thread takes to notice a stop */
#define STOP_PATIENCE_US RN_SECOND_US
#define FIRST_PAUSE_US RN_SECOND_US
#define LONGEST_PAUSE_US (300 * RN_SECOND_US)
#define WARNING_GAP_US (60 * RN_SECOND_US)
#define MOST_HELD 10000 /* further events wait in their store */

typedef struct notice {
    ration_event *event;
    char *body; /* NULL once only its confirmation is left */
    int64_t due_us, pause_us;
} notice;

struct announcer {
    announcer_settings settings;
    pthread_t thread;
    bool is_running;
    _Atomic int64_t stop_by_us; /* 0 until it is told to stop */

    /* The thread's. */
    webhook *hook;        /* or NULL */
    GSequence *waiting;   /* of notice, by `due_us` */
    GPtrArray *posting;   /* of notice */
    int64_t next_take_us; /* after the store has failed */
    int64_t next_warning_us;
};

static void free_notice(void *data, G_GNUC_UNUSED void *context)
{
    notice *self = data;
    ration_event_free(self->event);
    free(self->body);
    g_free(self);
}

static int compare_times(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    int64_t first = ((const notice *)a)->due_us, second = ((const notice *)b)->due_us;
    return (first > second) - (first < second);
}

static void put_off(announcer *self, notice *next, int64_t wait_us)
{
    next->due_us = g_get_monotonic_time() + wait_us;
    g_sequence_insert_sorted(self->waiting, next, compare_times, NULL);
}

static size_t held_count(const announcer *self)
{
    return (size_t)g_sequence_get_length(self->waiting) + self->posting->len;
}

/* Logs the event, and gives its message. */
static char *announce(const announcer *self, const ration_event *event)
{
    json_t *data = json_pack("{s:s, s:s, s:f}", "id", event->id, "rule", event->rule, "share",
                             (double)event->share_ppm / RN_WHOLE_PPM);
    json_object_update_new(data,
                           usage_json(event->attributes, event->attribute_count, &event->period));
    g_autofree char *time = rn_timestamp_text(event->period.changed_us);
    json_auto_t *message = json_pack("{s:s, s:s, s:O}", "type", "usage.share_reached", "timestamp",
                                     time, "data", data);
    self->settings.log("share of a limit reached", data);
    self->settings.counts->announced++;
    return self->hook ? json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
}

/* Whether one came. The engine logs why its store fails. */
static bool take(announcer *self, int64_t wait_us)
{
    ration_event *event = NULL;
    if (held_count(self) >= MOST_HELD || g_get_monotonic_time() < self->next_take_us)
        g_usleep((gulong)wait_us);
    else if (ration_engine_take_event(self->settings.engine, wait_us, &event, NULL) != RATION_OK)
        self->next_take_us = g_get_monotonic_time() + FIRST_PAUSE_US;
    if (event)
        put_off(self, g_memdup2(&(notice){event, .body = announce(self, event)}, sizeof(notice)),
                0);
    return event != NULL;
}

/* Whether it did some work. */
static bool renew(announcer *self)
{
    bool has_more = false;
    if (g_get_monotonic_time() < self->next_take_us ||
        ration_engine_renew_usage(self->settings.engine, &has_more, NULL) == RATION_OK)
        return has_more;
    self->next_take_us = g_get_monotonic_time() + FIRST_PAUSE_US;
    return false;
}

/* Posts or confirms the notice whose turn it is. False if there is none. */
static bool go_on(announcer *self)
{
    GSequenceIter *first = g_sequence_get_begin_iter(self->waiting);
    notice *next = g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
    if (!next || next->due_us > g_get_monotonic_time() ||
        (next->body && !webhook_has_room(self->hook)))
        return false;
    g_sequence_remove(first);
    if (next->body) {
        g_ptr_array_add(self->posting, next);
        webhook_post(self->hook, next->event->id, next->body, next);
    } else if (ration_engine_confirm_event(self->settings.engine, next->event, NULL) == RATION_OK) {
        free_notice(next, NULL);
    } else {
        put_off(self, next, FIRST_PAUSE_US);
    }
    return true;
}

static void note_failure(announcer *self, notice *failed, const char *cause)
{
    failed->pause_us = CLAMP(2 * failed->pause_us, FIRST_PAUSE_US, LONGEST_PAUSE_US);
    put_off(self, failed, (int64_t)((double)failed->pause_us * g_random_double_range(0.75, 1)));
    self->settings.counts->failures++;
    if (g_get_monotonic_time() < self->next_warning_us)
        return;
    self->next_warning_us = g_get_monotonic_time() + WARNING_GAP_US;
    self->settings.warn("the webhook did not take the event %s, which will be sent again: %s",
                        failed->event->id, cause);
}

static void follow_posts(announcer *self, int wait_ms)
{
    g_autofree char *failure = NULL;
    notice *ended = webhook_await(self->hook, wait_ms, &failure);
    if (!ended)
        return;
    g_ptr_array_remove_fast(self->posting, ended);
    if (failure) {
        note_failure(self, ended, failure);
        return;
    }
    free(g_steal_pointer(&ended->body));
    put_off(self, ended, INT32_MIN); /* its confirmation goes before the posts that are due */
}

static void *run(void *context)
{
    announcer *self = context;
    if (self->settings.url)
        self->hook = webhook_new(self->settings.url, self->settings.secret);
    for (bool is_done = false; !is_done;) {
        int64_t stop_by_us = self->stop_by_us;
        bool has_worked = go_on(self) || (!stop_by_us && renew(self));
        bool is_busy = self->posting->len > 0;
        has_worked |= take(self, has_worked || is_busy || stop_by_us ? 0 : TURN_MS * 1000);
        if (is_busy)
            follow_posts(self, has_worked ? 0 : TURN_MS);
        self->settings.counts->waiting = held_count(self);
        is_done = stop_by_us && (!(has_worked || is_busy) || g_get_monotonic_time() > stop_by_us);
    }
    g_clear_pointer(&self->hook, webhook_free);
    while (self->posting->len)
        put_off(self, g_ptr_array_steal_index_fast(self->posting, 0), 0);
    return NULL;
}

announcer *announcer_new(const announcer_settings *settings)
{
    announcer *self = g_new0(announcer, 1);
    self->settings = *settings;
    self->waiting = g_sequence_new(NULL);
    self->posting = g_ptr_array_new();
    return self;
}

void announcer_start(announcer *self)
{
    if (self->is_running)
        return;
    ration_policy *policy = ration_engine_policy(self->settings.engine);
    bool is_needed = held_count(self) > 0;
    for (size_t i = 0; i < policy->rule_count; i++)
        is_needed |= rn_has_ledger(&policy->rules[i]);
    ration_policy_free(policy);
    self->stop_by_us = 0;
    self->is_running = is_needed && rn_thread_start(&self->thread, run, self) == 0;
}

void announcer_stop(announcer *self)
{
    self->stop_by_us = g_get_monotonic_time() + STOP_PATIENCE_US;
    if (self->is_running)
        pthread_join(self->thread, NULL);
    self->is_running = false;
}

void announcer_free(announcer *self)
{
    g_sequence_foreach(self->waiting, free_notice, NULL);
    g_sequence_free(self->waiting);
    g_ptr_array_unref(self->posting);
    g_free(self);
}
