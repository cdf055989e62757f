/* An engine on a virtual clock in one of the stores, and requests written as words. */
#ifndef RATION_TESTS_UPSTREAM_NODE_H
#define RATION_TESTS_UPSTREAM_NODE_H

#include "script/rig.h"
#include "support/random.h"
#include "support/virtual_clock.h"

#include <glib/gstdio.h>
#include <inttypes.h>

typedef enum store_kind {
    IN_MEMORY,
    IN_FILE,
    IN_REDIS,
    STORE_KINDS
} store_kind;

typedef struct node {
    store_kind kind;
    size_t memory_bytes;
    char *yaml, *folder;
    ration_engine *engine;
    ration_decision *decision;
} node;

static virtual_ns now_ns;

static inline int64_t now_us(void)
{
    return now_ns / 1000;
}

static inline void node_open(node *self)
{
    g_autofree char *url = g_strconcat("unix://", rig_socket_path(), NULL);
    g_autofree char *path = self->folder ? g_build_filename(self->folder, "state", NULL) : NULL;
    ration_engine_options options = {self->memory_bytes, .clock = virtual_clock(&now_ns),
                                     .redis_url = self->kind == IN_REDIS ? url : NULL,
                                     .redis_timeout_us = 60 * SECOND_US, .state_path = path};
    ration_policy *policy = NULL;
    char *error = NULL;
    if (ration_policy_parse(self->yaml, strlen(self->yaml), NULL, &policy, &error) != RATION_OK ||
        ration_engine_new(policy, &options, &self->engine, &error) != RATION_OK)
        fail_msg("%s\n%s", self->yaml, error);
    ration_policy_free(policy);
    self->decision = ration_decision_new(self->engine);
}

static inline void node_close(node *self)
{
    ration_decision_free(self->decision);
    assert_int_equal(ration_engine_close(self->engine, NULL), RATION_OK);
}

static inline node node_start(store_kind kind, const char *yaml, size_t memory_bytes)
{
    node self = {kind, memory_bytes, g_strdup(yaml),
                 .folder = kind == IN_FILE ? g_dir_make_tmp("ration-XXXXXX", NULL) : NULL};
    if (kind == IN_REDIS)
        rig_command("FLUSHALL");
    node_open(&self);
    return self;
}

static inline void node_stop(node *self)
{
    node_close(self);
    GDir *folder = self->folder ? g_dir_open(self->folder, 0, NULL) : NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(self->folder, name, NULL);
        g_remove(path);
    }
    if (folder) {
        g_dir_close(folder);
        g_rmdir(self->folder);
    }
    g_free(self->folder);
    g_free(self->yaml);
}

/* `words` are attributes, like "user=ann ip=::1". The cost is exact. */
static inline ration_decision *node_ask(node *self, ration_request request, const char *words)
{
    ration_attribute attributes[8];
    request.attributes = attributes;
    request.exact_cost = true;
    for (const char *word = words; *word; word += strspn(word, " ")) {
        size_t size = strcspn(word, " "), name_size = strcspn(word, "=");
        attributes[request.attribute_count++] =
            (ration_attribute){{word, name_size}, {word + name_size + 1, size - name_size - 1}};
        word += size;
    }
    ration_engine_decide(self->engine, &request, self->decision);
    return self->decision;
}

static inline ration_decision *node_check(node *self, uint64_t cost, const char *words)
{
    return node_ask(self, (ration_request){RATION_CHECK, .cost = cost}, words);
}

static inline ration_decision *node_settle(node *self, const char *ticket, uint64_t cost)
{
    ticket = ticket ? ticket : "none was given";
    return node_ask(
        self, (ration_request){RATION_SETTLE, .cost = cost, .ticket = ration_text_of(ticket)}, "");
}

static inline uint64_t node_used(node *self, const char *words)
{
    return ration_decision_rule(node_ask(self, (ration_request){.op = RATION_PEEK}, words), 0)
        ->used;
}

/* RATION_ROUNDS asks for a longer search. */
static inline uint64_t count_rounds(uint64_t usual)
{
    const char *asked = g_getenv("RATION_ROUNDS");
    return asked ? g_ascii_strtoull(asked, NULL, 10) : usual;
}

#endif
