/* A config folder made from text, and a service on a virtual clock. */
#ifndef RATION_TESTS_ENVOY_FIXTURE_H
#define RATION_TESTS_ENVOY_FIXTURE_H

#include "server/envoy/service.h"
#include "support/test.h"
#include "support/virtual_clock.h"

#include <ftw.h>
#include <stdio.h>

static inline char *folder_new(void)
{
    return g_dir_make_tmp("ration-envoy-XXXXXX", NULL);
}

static inline void folder_write(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0700);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static inline int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                               int kind G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

static inline void folder_remove(char *folder)
{
    assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    g_free(folder);
}

typedef struct bench {
    virtual_ns now_ns;
    ration_engine *engine;
    uv_loop_t loop;
    decider *decider;
    envoy_settings settings;
} bench;

/* `descriptors` are those of the domain "d". */
static inline void bench_configure(bench *self, const char *descriptors)
{
    char *folder = folder_new();
    g_autofree char *text = g_strconcat("domain: d\ndescriptors:\n", descriptors, NULL);
    folder_write(folder, "d.yaml", text);
    char *errors;
    envoy_service_configure(self->settings.service,
                            envoy_config_load(folder, self->engine, &errors));
    assert_string_equal(errors ? errors : "", "");
    folder_remove(folder);
}

static inline void bench_start(bench *self, const char *descriptors)
{
    *self = (bench){.settings = {.service = envoy_service_new(), .has_policy = true}};
    ration_policy *policy;
    assert_int_equal(ration_policy_from_limit("5/min", &policy, NULL), RATION_OK);
    ration_engine_options options = {.clock = virtual_clock(&self->now_ns)};
    assert_int_equal(ration_engine_new(policy, &options, &self->engine, NULL), RATION_OK);
    ration_policy_free(policy);
    uv_loop_init(&self->loop);
    self->decider = decider_new(self->engine, &self->loop);
    bench_configure(self, descriptors);
}

static inline void close_handle(uv_handle_t *handle, void *unused G_GNUC_UNUSED)
{
    uv_close(handle, NULL);
}

static inline void bench_stop(bench *self)
{
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_walk(&self->loop, close_handle, NULL);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&self->loop), 0);
    decider_free(self->decider);
    ration_engine_free(self->engine);
    envoy_service_free(self->settings.service);
}

#endif
