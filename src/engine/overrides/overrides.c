#include "engine/overrides/overrides.h"

#include "util/io/thread.h"

#define POLL_US (400 * RN_MILLISECOND_US)
#define WARNING_GAP_US (10 * RN_SECOND_US)
#define START_PATIENCE_US RN_SECOND_US

void rn_overrides_init(rn_overrides *overrides)
{
    *overrides = (rn_overrides){.most = RATION_MAX_OVERRIDES,
                                .store_lock = PTHREAD_MUTEX_INITIALIZER,
                                .turn_lock = PTHREAD_MUTEX_INITIALIZER,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .has_news = PTHREAD_COND_INITIALIZER,
                                .progress_us = g_get_monotonic_time()};
    rn_override_index_init(&overrides->index);
    rn_direct_names_init(&overrides->direct_names);
}

static void take_turn(rn_overrides *overrides)
{
    pthread_mutex_lock(&overrides->turn_lock);
    pthread_mutex_lock(&overrides->store_lock);
    pthread_mutex_unlock(&overrides->turn_lock);
}

/* From here to note_progress, for the holder of `store_lock`. */

static void warn_of_damage(rn_overrides *overrides)
{
    if (!overrides->log || g_get_monotonic_time() < overrides->quiet_until_us)
        return;
    overrides->quiet_until_us = g_get_monotonic_time() + WARNING_GAP_US;
    g_autofree char *line =
        g_strdup_printf("an override in %s is damaged, and is left out", overrides->records->name);
    overrides->log(overrides->log_context, true, line);
}

/* How far the times in the store are ahead of this node's. In a shared store they are by its own
 * clock, which is the one that all nodes can agree on. Less than a second is left alone, so that
 * nodes whose clocks are right show the same times. */
static int64_t find_lead_us(rn_overrides *overrides)
{
    int64_t offset_us = overrides->records->clock_offset_us;
    if (overrides->clock->injected.now_ns || !offset_us)
        return overrides->lead_us;
    int64_t lead_us = g_get_monotonic_time() + offset_us - rn_clock_now_ns(overrides->clock) / 1000;
    if (ABS(lead_us - overrides->lead_us) >= RN_SECOND_US)
        overrides->lead_us = ABS(lead_us) < RN_SECOND_US ? 0 : lead_us;
    return overrides->lead_us;
}

static rn_override *read_stored(rn_overrides *overrides, const char *text)
{
    rn_override *override = rn_override_read(text);
    if (override)
        rn_override_shift(override, -find_lead_us(overrides));
    return override;
}

static int64_t now_us_of(const rn_overrides *overrides)
{
    return overrides->records->is_shared ? rn_clock_now_ns(overrides->clock) / 1000 : 0;
}

/* An override has its own expiry, so the store is given no time. */
static ration_status pull_page(rn_overrides *overrides, char **error)
{
    rn_record_page *page = &overrides->page;
    ration_status status =
        overrides->records->changes(overrides->records, RN_OVERRIDES_COLLECTION, 0, page, error);
    overrides->merge.lead_us = find_lead_us(overrides);
    if (status == RATION_OK && !rn_merge_page(&overrides->merge, page, now_us_of(overrides)))
        warn_of_damage(overrides);
    return status;
}

/* A shared store may lose a change and be back at the version that this node has, so that the loss
 * would not show. So the node moves past that version at once, or forgets it. */
static void move_past_change(rn_overrides *overrides)
{
    g_autofree char *error = NULL, *before = g_strdup(overrides->page.version);
    if (pull_page(overrides, &error) != RATION_OK ||
        g_strcmp0(before, overrides->page.version) == 0)
        rn_record_page_clear(&overrides->page);
}

static void note_own_change(rn_overrides *overrides, const rn_override_id *id, rn_override *added)
{
    rn_merge_change(&overrides->merge, id, added, now_us_of(overrides));
    if (overrides->records->is_shared && !overrides->merge.is_loading)
        move_past_change(overrides);
}

static ration_status put_back_some(rn_overrides *overrides, char **error)
{
    size_t count;
    ration_status status =
        rn_merge_put_back(&overrides->merge, overrides->records, RN_OVERRIDES_COLLECTION,
                          now_us_of(overrides), &count, error);
    if (status == RATION_OK && count)
        move_past_change(overrides);
    return status;
}

/* False if the thread is to end. */
static bool note_progress(rn_overrides *overrides)
{
    pthread_mutex_lock(&overrides->lock);
    overrides->progress_us = g_get_monotonic_time();
    bool goes_on = !overrides->is_stopping;
    pthread_mutex_unlock(&overrides->lock);
    return goes_on;
}

static ration_status pull(rn_overrides *overrides, char **error)
{
    ration_status status;
    bool has_more, is_first = true;
    do {
        take_turn(overrides);
        const rn_record_page *page = &overrides->page;
        const GQueue *owed = &overrides->merge.owed;
        bool puts_back = !is_first && owed->length && page->version && !page->has_more;
        status = puts_back ? put_back_some(overrides, error) : pull_page(overrides, error);
        has_more = status == RATION_OK && (page->has_more || owed->length);
        is_first = false;
        pthread_mutex_unlock(&overrides->store_lock);
    } while (has_more && note_progress(overrides));
    return status;
}

/* With `lock` held. False once that monotonic time has come. */
static bool await_news(rn_overrides *overrides, int64_t until_us)
{
    struct timespec until = {until_us / RN_SECOND_US, until_us % RN_SECOND_US * 1000};
    pthread_cond_clockwait(&overrides->has_news, &overrides->lock, CLOCK_MONOTONIC, &until);
    return g_get_monotonic_time() < until_us;
}

static void *keep_pulling(void *context)
{
    rn_overrides *overrides = context;
    for (bool goes_on = true; goes_on;) {
        g_autofree char *error = NULL; /* the store logs its own failures */
        pull(overrides, &error);
        int64_t next_us = g_get_monotonic_time() + POLL_US;
        pthread_mutex_lock(&overrides->lock);
        overrides->has_pulled = true;
        pthread_cond_broadcast(&overrides->has_news);
        while (!overrides->is_stopping && await_news(overrides, next_us))
            continue;
        goes_on = !overrides->is_stopping;
        pthread_mutex_unlock(&overrides->lock);
    }
    return NULL;
}

ration_status rn_overrides_open(rn_overrides *overrides, rn_records *records,
                                const ration_engine_options *options, char **error)
{
    overrides->records = records;
    rn_merge_init(&overrides->merge, &overrides->index, records->is_shared);
    overrides->log = options->log;
    overrides->log_context = options->log_context;
    if (!records->is_shared)
        return pull(overrides, error);
    int cause = rn_thread_start(&overrides->thread, keep_pulling, overrides);
    if (cause) {
        *error = g_strdup_printf("cannot start a thread for overrides: %s", g_strerror(cause));
        return RATION_ERROR_STORE;
    }
    overrides->has_thread = true;
    pthread_mutex_lock(&overrides->lock);
    while (!overrides->has_pulled &&
           g_get_monotonic_time() < overrides->progress_us + START_PATIENCE_US)
        await_news(overrides, overrides->progress_us + START_PATIENCE_US);
    pthread_mutex_unlock(&overrides->lock);
    return RATION_OK;
}

void rn_overrides_stop(rn_overrides *overrides)
{
    if (!overrides->has_thread)
        return;
    pthread_mutex_lock(&overrides->lock);
    overrides->is_stopping = true;
    pthread_cond_broadcast(&overrides->has_news);
    pthread_mutex_unlock(&overrides->lock);
    pthread_join(overrides->thread, NULL);
    overrides->has_thread = false;
}

void rn_overrides_destroy(rn_overrides *overrides)
{
    rn_record_page_clear(&overrides->page);
    rn_merge_destroy(&overrides->merge);
    rn_override_index_destroy(&overrides->index);
    rn_direct_names_destroy(&overrides->direct_names);
}

ration_status rn_overrides_put(rn_overrides *overrides, const rn_override *override, int64_t now_us,
                               char **error)
{
    rn_override_id_text id = rn_override_id_write(&override->id);
    rn_records *records = overrides->records;
    ration_status status = RATION_ERROR_FULL;

    take_turn(overrides);
    g_autofree rn_override *stored = g_memdup2(override, override->size);
    rn_override_shift(stored, find_lead_us(overrides));
    g_autofree char *text = rn_override_write(stored);
    rn_record record = {id.text, text, .expires_us = override->effect.expires_us};
    g_autofree rn_override *old = rn_override_copy(&overrides->index, &override->id, now_us);
    if (old || rn_override_count(&overrides->index, now_us) < overrides->most)
        status = records->put(records, RN_OVERRIDES_COLLECTION, &record, now_us, error);
    else
        *error = g_strdup_printf("there are %zu overrides, which is the most; remove one first",
                                 overrides->most);
    if (status == RATION_OK)
        note_own_change(overrides, &override->id, g_memdup2(override, override->size));
    pthread_mutex_unlock(&overrides->store_lock);
    return status;
}

/* One that another node has just set is in the store, and not yet in the index. */
static ration_status find_anywhere(rn_overrides *overrides, const rn_override_id *id,
                                   int64_t now_us, rn_override **found, char **error)
{
    rn_records *records = overrides->records;
    g_autofree rn_record *record = NULL;
    ration_status status = RATION_OK;
    *found = rn_override_copy(&overrides->index, id, now_us);
    if (!*found)
        status = records->get(records, RN_OVERRIDES_COLLECTION, rn_override_id_write(id).text,
                              now_us, &record, error);
    if (record)
        *found = read_stored(overrides, record->text);
    return status == RATION_OK && !*found ? RATION_ERROR_NOT_FOUND : status;
}

ration_status rn_overrides_remove(rn_overrides *overrides, const rn_override_id *id, int64_t now_us,
                                  rn_override **removed, char **error)
{
    take_turn(overrides);
    ration_status status = find_anywhere(overrides, id, now_us, removed, error);
    if (status == RATION_OK)
        status = overrides->records->remove(overrides->records, RN_OVERRIDES_COLLECTION,
                                            rn_override_id_write(id).text, now_us, error);
    if (status == RATION_OK) {
        rn_merge_removal(&overrides->merge, *removed, now_us_of(overrides));
        note_own_change(overrides, id, NULL);
    } else {
        g_clear_pointer(removed, g_free);
    }
    pthread_mutex_unlock(&overrides->store_lock);
    return status;
}

size_t rn_overrides_stored_in(rn_records *records, int64_t now_us)
{
    g_auto(rn_record_page) page = {.has_more = true};
    g_autofree char *error = NULL;
    size_t count = 0;
    while (page.has_more &&
           records->changes(records, RN_OVERRIDES_COLLECTION, now_us, &page, &error) == RATION_OK)
        count += page.records->len;
    return count;
}
