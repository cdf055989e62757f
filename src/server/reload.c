#include "server/reload.h"

#include "server/heap.h"
#include "server/log.h"
#include "server/watch.h"

#include <pthread.h>

#define HASH_DIGITS 16

/* The policy, or the Envoy folder. */
typedef struct subject {
    const char *path; /* NULL if there is none */
    const char *noun;

    /* Puts what it reads in force and gives NULL, or else gives the mistakes. */
    char *(*load)(reloader *self, const char *path, rn_sources **sources);
    file_watch watch;
    char *hash, *mistakes; /* changed under both locks */
} subject;

enum {
    POLICY,
    ENVOY,
    SUBJECT_COUNT
};

struct reloader {
    ration_engine *engine;
    const ration_engine_options *engine_options;
    envoy_service *envoy;
    subject subjects[SUBJECT_COUNT];
    pthread_mutex_t work_lock, state_lock;
    reload_reading state; /* its counts and time */
};

static void log_lines(void (*log)(const char *format, ...) G_GNUC_PRINTF(1, 2), const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        if (**line)
            log("%s", *line);
    }
}

const char *missing_store_advice(const ration_policy *policy, const ration_engine_options *options)
{
    for (size_t i = 0; !options->state_path && i < policy->rule_count; i++) {
        const rn_rule *rule = &policy->rules[i];
        if (rule->durable && rule->sharing == RN_SHARING_LOCAL)
            return "; give --state";
        if (rule->durable && !options->redis_url)
            return "; give --state or --redis";
    }
    return "";
}

static char *load_policy(reloader *self, const char *path, rn_sources **sources)
{
    g_autofree char *notes = NULL;
    ration_policy *policy = rn_policy_load(path, &notes, sources);
    if (!policy)
        return g_steal_pointer(&notes);
    ration_status status = ration_engine_reload(self->engine, policy, &notes);
    const char *advice = missing_store_advice(policy, self->engine_options);
    ration_policy_free(policy);
    if (status != RATION_OK)
        return g_strconcat(notes, advice, NULL);
    log_lines(log_info, notes);
    return NULL;
}

static char *load_envoy_config(reloader *self, const char *path, rn_sources **sources)
{
    char *mistakes;
    envoy_config *config = envoy_config_read(path, self->engine, &mistakes, sources);
    if (!config)
        return mistakes;
    guint domain_count = config->domains->len;
    size_t limit_count = config->limit_count;
    envoy_service_configure(self->envoy, config);
    log_info("loaded %s: %u domain%s, %zu limit%s", path, domain_count,
             domain_count == 1 ? "" : "s", limit_count, limit_count == 1 ? "" : "s");
    return NULL;
}

/* Takes over the sources and the mistakes. */
static void note_reading(reloader *self, subject *read, rn_sources *sources, char *mistakes)
{
    watch_set(&read->watch, sources);
    pthread_mutex_lock(&self->state_lock);
    g_free(read->mistakes);
    read->mistakes = mistakes;
    if (!mistakes) {
        g_free(read->hash);
        read->hash = g_strdup(g_checksum_get_string(sources->contents));
    }
    pthread_mutex_unlock(&self->state_lock);
}

static bool load(reloader *self, subject *read)
{
    rn_sources *sources;
    char *mistakes = read->load(self, read->path, &sources);
    note_reading(self, read, sources, mistakes);
    return !mistakes;
}

/* The log comes last, so that whoever has read it finds the state up to date. */
static bool reload(reloader *self, bool only_changes)
{
    pthread_mutex_lock(&self->work_lock);
    const subject *read[SUBJECT_COUNT];
    size_t count = 0;
    bool is_good = true;
    for (subject *each = self->subjects; each < self->subjects + SUBJECT_COUNT; each++) {
        if (each->path && (!only_changes || watch_is_due(&each->watch))) {
            is_good &= load(self, each);
            read[count++] = each;
        }
    }
    if (count) {
        pthread_mutex_lock(&self->state_lock);
        ++*(is_good ? &self->state.successes : &self->state.failures);
        self->state.time_us = g_get_real_time();
        pthread_mutex_unlock(&self->state_lock);
    }
    for (size_t i = 0; i < count; i++) {
        log_lines(log_warning, read[i]->mistakes);
        if (read[i]->mistakes)
            log_warning("cannot reload %s; keeping the old %s", read[i]->path, read[i]->noun);
        else
            log_info("reloaded %s", read[i]->path);
    }
    pthread_mutex_unlock(&self->work_lock);
    if (count)
        heap_note_release();
    return count > 0;
}

bool reloader_reload(reloader *self)
{
    bool has_files = reload(self, false);
    if (!has_files)
        log_warning("nothing to reload: the policy came from --limit or a pipe");
    return has_files;
}

void reloader_follow_changes(reloader *self)
{
    reload(self, true);
}

reloader *reloader_new(ration_engine *engine, envoy_service *envoy, const server_options *options,
                       char **error)
{
    reloader *self = g_new(reloader, 1);
    ration_policy *policy = ration_engine_policy(engine);
    const char *policy_path = policy->sources->has_stream ? NULL : options->policy_path;
    *self = (reloader){.engine = engine,
                       .engine_options = &options->engine,
                       .envoy = envoy,
                       .subjects = {[POLICY] = {policy_path, "policy", .load = load_policy},
                                    [ENVOY] = {options->envoy_config_path, "Envoy config",
                                               .load = load_envoy_config}},
                       .work_lock = PTHREAD_MUTEX_INITIALIZER,
                       .state_lock = PTHREAD_MUTEX_INITIALIZER};
    note_reading(self, &self->subjects[POLICY], rn_sources_hold(policy->sources), NULL);
    ration_policy_free(policy);

    subject *folder = &self->subjects[ENVOY];
    if (!folder->path || load(self, folder))
        return self;
    *error = g_steal_pointer(&folder->mistakes);
    reloader_free(self);
    return NULL;
}

void reloader_free(reloader *self)
{
    if (!self)
        return;
    for (subject *each = self->subjects; each < self->subjects + SUBJECT_COUNT; each++) {
        watch_set(&each->watch, NULL);
        g_free(each->hash);
        g_free(each->mistakes);
    }
    g_free(self);
}

reload_reading reloader_state(reloader *self)
{
    const subject *policy = &self->subjects[POLICY];
    const subject *folder = &self->subjects[ENVOY];
    pthread_mutex_lock(&self->state_lock);
    reload_reading state = self->state;
    g_autofree char *both = g_strconcat(policy->hash, folder->hash, NULL);
    if (policy->mistakes || folder->mistakes)
        state.mistakes =
            g_strconcat(policy->mistakes ? policy->mistakes : "", folder->mistakes, NULL);
    pthread_mutex_unlock(&self->state_lock);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    state.hash = g_strndup(hash, HASH_DIGITS);
    return state;
}
