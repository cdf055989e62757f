#include "tools/replay/merge.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int64_t first_time_us(const source *one)
{
    return one->head ? one->head->time_us : INT64_MAX;
}

static int by_first_request(const void *left, const void *right)
{
    const source *a = *(source *const *)left;
    const source *b = *(source *const *)right;
    if (first_time_us(a) != first_time_us(b))
        return first_time_us(a) < first_time_us(b) ? -1 : 1;
    return strcmp(a->log.path, b->log.path);
}

static bool advance(merge *logs, source *one)
{
    if (log_file_next(&one->log, &one->head, &logs->seen))
        return true;
    logs->finished_bytes += one->size_bytes;
    logs->error = one->log.error;
    return false;
}

/* What cannot be read twice stays open. Returns whether its size is known. */
static bool probe(merge *logs, source *one)
{
    struct stat status;
    bool is_stdin = strcmp(one->log.path, "-") == 0;
    int failed = is_stdin ? fstat(STDIN_FILENO, &status) : stat(one->log.path, &status);
    bool is_regular = !failed && S_ISREG(status.st_mode);
    one->size_bytes = is_regular ? (uint64_t)status.st_size : 0;
    logs->total_bytes += one->size_bytes;
    log_file_open(&one->log);
    uint64_t untrusted_count = logs->seen.untrusted_count;
    if (advance(logs, one) && is_regular && !is_stdin) {
        log_file_close(&one->log);
        logs->seen.untrusted_count = untrusted_count;
    }
    return is_regular;
}

/* A pattern such as access.log* may match both a file and a link to it. */
static bool is_new_file(GHashTable *seen, const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0)
        return true;
    return g_hash_table_add(
        seen, g_strdup_printf("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino));
}

void merge_init(merge *logs, char *const *paths, size_t count, const formats *all, bool hides_text)
{
    *logs = (merge){.sources = g_new0(source *, count),
                    .running = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                    .seen.has_attribute = g_new0(bool, all->words->attributes->len),
                    .seen.has_mapping = g_new0(bool, all->words->mappings->len)};
    bool knows_size = true;
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count && !logs->error; i++) {
        if (!is_new_file(files, paths[i]))
            continue;
        source *one = logs->sources[logs->count++] = g_new0(source, 1);
        log_file_init(&one->log, paths[i], all, hides_text);
        knows_size &= probe(logs, one);
    }
    logs->total_bytes *= knows_size;
    qsort(logs->sources, logs->count, sizeof(void *), by_first_request);
}

void merge_clear(merge *logs)
{
    for (size_t i = 0; i < logs->count; i++) {
        log_file_clear(&logs->sources[i]->log);
        g_free(logs->sources[i]->head);
        g_free(logs->sources[i]);
    }
    g_free(logs->sources);
    g_clear_pointer(&logs->running, g_array_unref);
    g_free(logs->seen.has_attribute);
    g_free(logs->seen.has_mapping);
}

static source *running_source(const merge *logs, guint place)
{
    return logs->sources[g_array_index(logs->running, uint32_t, place)];
}

static void start_next(merge *logs)
{
    uint32_t index = (uint32_t)logs->started_count++;
    source *one = logs->sources[index];
    if (!one->log.is_open) {
        log_file_open(&one->log);
        if (!advance(logs, one))
            return;
    }
    g_array_append_val(logs->running, index);
}

/* Gives the place in `running` of the earliest request, and its time. Ties go to the older log. */
static int64_t find_earliest(const merge *logs, guint *place)
{
    int64_t earliest_us = INT64_MAX;
    for (guint i = 0; i < logs->running->len; i++) {
        int64_t time_us = running_source(logs, i)->head->time_us;
        if (time_us < earliest_us) {
            earliest_us = time_us;
            *place = i;
        }
    }
    return earliest_us;
}

bool merge_next(merge *logs, entry **request)
{
    guint place = 0;
    int64_t earliest_us = find_earliest(logs, &place);
    while (!logs->error && logs->started_count < logs->count &&
           first_time_us(logs->sources[logs->started_count]) < earliest_us) {
        start_next(logs);
        earliest_us = find_earliest(logs, &place);
    }
    if (logs->error || logs->running->len == 0)
        return false;

    source *one = running_source(logs, place);
    entry *next = one->head;
    next->log_index = g_array_index(logs->running, uint32_t, place);
    one->head = *request;
    *request = next;
    if (!advance(logs, one))
        g_array_remove_index(logs->running, place);
    return true;
}

uint64_t merge_read_bytes(const merge *logs)
{
    uint64_t bytes = logs->finished_bytes;
    for (guint i = 0; i < logs->running->len; i++)
        bytes += lines_offset(&running_source(logs, i)->log.lines);
    return bytes;
}
