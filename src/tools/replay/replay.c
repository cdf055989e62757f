#include "tools/replay/replay.h"

#include "tools/replay/clients.h"
#include "tools/replay/order.h"
#include "tools/replay/progress.h"
#include "tools/replay/results.h"

#include <inttypes.h>

#define PROGRESS_EVERY 1024

typedef struct replay {
    const replay_options *options;
    vocabulary *words;
    formats formats;
    merge logs;
    order waiting;
    simulation run;
    skipped refused;
    progress bar;
} replay;

static bool has_secrets(const ration_policy *policy)
{
    for (guint i = 0; i < policy->attributes->len; i++) {
        if (((const rn_attribute *)policy->attributes->pdata[i])->secret)
            return true;
    }
    return false;
}

static char *start(replay *job)
{
    const replay_options *options = job->options;
    char *error = formats_init(&job->formats, options->log_format, job->words);
    if (error || (error = simulation_init(&job->run, options, job->words)))
        return error;
    if (!order_init(&job->waiting, options->reorder_count + 1))
        return g_strdup("there is no memory to hold that many requests; lower --reorder");
    merge_init(&job->logs, options->paths, options->path_count, &job->formats,
               has_secrets(options->policy));
    return NULL;
}

static void decide(replay *job, const entry *request)
{
    const char *refusal = simulation_decide(&job->run, request);
    if (refusal)
        skipped_add(&job->refused, job->logs.sources[request->log_index]->log.name,
                    request->line_number, refusal, ration_text_of(""));
}

/* An entry that has been decided is the room for a later one. */
static char *decide_all(replay *job)
{
    entry *request = NULL;
    for (uint64_t count = 1; !job->run.spool.error && merge_next(&job->logs, &request); count++) {
        order_add(&job->waiting, request);
        request = order_is_full(&job->waiting) ? order_take(&job->waiting) : NULL;
        if (request)
            decide(job, request);
        if (count % PROGRESS_EVERY == 0 && job->options->shows_progress)
            progress_show(&job->bar, count, merge_read_bytes(&job->logs), job->logs.total_bytes);
    }
    g_free(request);
    if (job->logs.error)
        return g_strdup(job->logs.error);
    for (; (request = order_take(&job->waiting)); g_free(request))
        decide(job, request);
    simulation_finish(&job->run);
    return NULL;
}

static char *check_for_requests(const replay *job)
{
    const skipped_line *first = job->refused.first;
    if (job->run.overall.counts.requests)
        return NULL;
    if (job->refused.count)
        return g_strdup_printf("no request could be decided\n  %s:%" PRIu64 ": %s", first->log_name,
                               first->line_number, first->problem);
    for (size_t i = 0; i < job->logs.count; i++) {
        if (job->logs.sources[i]->log.doubt)
            return g_strdup(job->logs.sources[i]->log.doubt);
    }
    return g_strdup_printf("%s has no readable line: it holds no requests\n  Expected %s",
                           job->logs.sources[0]->log.name, job->formats.expected);
}

/* A limit for everybody together would be far too loose for each. A note says why there is none. */
static void withhold_suggestions(const replay *job, json_t *results)
{
    for (size_t i = 0; i < job->run.policy->rule_count; i++) {
        if (clients_lacking_key(&job->run.policy->rules[i], &job->run, &job->logs.seen))
            json_object_del(json_array_get(json_object_get(results, "rules"), i), "suggestions");
    }
}

static json_t *sum_up(replay *job, char **error)
{
    skipped lost = {0};
    for (size_t i = 0; i < job->logs.count; i++)
        skipped_take(&lost, &job->logs.sources[i]->log.skipped);
    skipped_take(&lost, &job->refused);
    progress_say(&job->bar, job->options->suggests ? "Trying limits..." : "Summing up...");
    json_t *results = results_json(&job->run, &job->logs, &lost, job->options);
    withhold_suggestions(job, results);
    skipped_clear(&lost);
    if ((*error = g_strdup(job->run.spool.error)))
        g_clear_pointer(&results, json_decref);
    return results;
}

json_t *replay_run(const replay_options *options, char **error)
{
    replay job = {.options = options,
                  .words = vocabulary_new(options->policy, options->fields, error),
                  .bar = progress_start()};
    json_t *results = NULL;
    if (!*error && !(*error = start(&job)))
        *error = decide_all(&job);
    if (!*error && !(*error = check_for_requests(&job)))
        results = sum_up(&job, error);
    progress_say(&job.bar, "");

    skipped_clear(&job.refused);
    simulation_clear(&job.run);
    order_clear(&job.waiting);
    merge_clear(&job.logs);
    formats_clear(&job.formats);
    vocabulary_free(job.words);
    return results;
}
