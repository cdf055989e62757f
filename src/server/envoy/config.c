#include "server/envoy/config.h"

#include "server/envoy/match.h"
#include "server/envoy/read_descriptor.h"
#include "util/refcount.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

/* Links may lead in a circle. */
#define MAX_FOLDER_DEPTH 4

enum {
    DOMAIN,
    DESCRIPTORS,
    NAME, /* means nothing, but envoyproxy/ratelimit lets it pass and files have it */
    FIELD_COUNT
};

static const rn_field file_fields[FIELD_COUNT] = {
    {.name = "domain"}, {.name = "descriptors"}, {.name = "name"}};

static void free_domain(void *data)
{
    envoy_domain *domain = data;
    g_clear_pointer(&domain->top.branches, g_hash_table_unref);
    g_clear_pointer(&domain->top.key_patterns, g_ptr_array_unref);
    g_ptr_array_unref(domain->limits);
    g_string_chunk_free(domain->texts);
    g_free(domain->label);
    g_free(domain);
}

static void name_domain(envoy_config *config, envoy_domain *domain, const rn_node *root,
                        const rn_node *name, rn_mistakes *mistakes)
{
    if (name && !rn_node_expect(name, RN_NODE_SCALAR, "domain", mistakes))
        return;
    if (!name || !name->text.size) {
        rn_mistake(mistakes, root->place,
                   "the file has no domain; add the one that Envoy sends, as in \"domain: edge\"");
        return;
    }
    domain->name.data =
        g_string_chunk_insert_len(domain->texts, name->text.data, (gssize)name->text.size);
    domain->name.size = name->text.size;
    const envoy_domain *earlier = envoy_config_domain(config, domain->name);
    if (earlier)
        rn_mistake(mistakes, name->place, "the domain %s is in %s too; give each domain one file",
                   rn_quote(domain->name).text, rn_quote(ration_text_of(earlier->file)).text);
    else
        g_hash_table_insert(config->domains_by_name, &domain->name, domain);
}

static void read_domain(envoy_config *config, const rn_node *root, rn_mistakes *mistakes)
{
    const rn_pair *fields[FIELD_COUNT];
    if (!rn_node_fields(root, "the file", file_fields, FIELD_COUNT, fields, mistakes))
        return;
    envoy_domain *domain = g_new0(envoy_domain, 1);
    domain->name = ration_text_of("");
    domain->limits = g_ptr_array_new_with_free_func(envoy_limit_free);
    domain->texts = g_string_chunk_new(1024);
    domain->file = g_string_chunk_insert(domain->texts, root->place.file);
    g_ptr_array_add(config->domains, domain);

    name_domain(config, domain, root, envoy_given(fields[DOMAIN]), mistakes);
    domain->label = envoy_label(domain->name.data);
    envoy_read_descriptors(domain, envoy_given(fields[DESCRIPTORS]), mistakes);
    config->limit_count += domain->limits->len;
    if (config->limit_count > RATION_MAX_RULES)
        rn_mistake(mistakes, root->place, "with this file the folder has more than %d rate limits",
                   RATION_MAX_RULES);
}

static void read_file(envoy_config *config, const char *path, rn_mistakes *mistakes)
{
    /* Reading a pipe could wait for ever. */
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        rn_mistake(mistakes, (rn_place){.file = path},
                   "not a file, or a folder more than %d deep; move it away", MAX_FOLDER_DEPTH);
        return;
    }
    rn_document *document = rn_document_load(path, mistakes);
    if (document)
        read_domain(config, rn_document_root(document), mistakes);
    rn_document_free(document);
}

/* A mounted ConfigMap has every file twice more, under ..data and a dated folder. */
static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_FOLDER_DEPTH deep */
static void read_folder(envoy_config *config, const char *folder, int depth, rn_mistakes *mistakes)
{
    rn_sources_add(rn_mistakes_sources(mistakes), folder);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        rn_mistake(mistakes, (rn_place){.file = folder}, "cannot read the folder: %s",
                   rn_sources_note_error(rn_mistakes_sources(mistakes), errno));
    for (int i = 0; i < count; i++) {
        char *path = g_build_filename(folder, entries[i]->d_name, NULL);
        if (depth < MAX_FOLDER_DEPTH && g_file_test(path, G_FILE_TEST_IS_DIR))
            read_folder(config, path, depth + 1, mistakes);
        else if (config->limit_count <= RATION_MAX_RULES)
            read_file(config, path, mistakes);
        g_free(path);
        free(entries[i]);
    }
    free(entries);
}

static bool find_counters(envoy_domain *domain, ration_engine *engine)
{
    for (guint i = 0; i < domain->limits->len; i++) {
        envoy_limit *limit = domain->limits->pdata[i];
        if (!limit->unlimited &&
            ration_engine_counter(engine, limit->label, limit->algorithm, envoy_read_key,
                                  &limit->counter) != RATION_OK)
            return false;
    }
    return ration_engine_counter(engine, domain->label, RATION_FIXED_WINDOW, envoy_read_key,
                                 &domain->own_limits) == RATION_OK;
}

envoy_config *envoy_config_read(const char *folder, ration_engine *engine, char **errors,
                                rn_sources **sources)
{
    envoy_config *config = g_atomic_rc_box_new0(envoy_config);
    config->domains = g_ptr_array_new_with_free_func(free_domain);
    config->engine = engine;
    config->domains_by_name = rn_text_table_new(NULL);
    rn_mistakes *mistakes = rn_mistakes_new();
    if (sources)
        *sources = rn_sources_hold(rn_mistakes_sources(mistakes));
    read_folder(config, folder, 0, mistakes);

    /* Counters are never freed, so a folder with a mistake gets none. */
    for (guint i = 0; engine && !rn_mistakes_count(mistakes) && i < config->domains->len; i++) {
        if (!find_counters(config->domains->pdata[i], engine))
            rn_mistake(mistakes, (rn_place){.file = folder},
                       "there is no memory for the counters of these limits; raise --memory");
    }
    *errors = rn_mistakes_text(mistakes);
    rn_mistakes_free(mistakes);
    if (*errors)
        g_clear_pointer(&config, envoy_config_release);
    return config;
}

envoy_config *envoy_config_hold(envoy_config *config)
{
    return g_atomic_rc_box_acquire(config);
}

static void clear_config(void *data)
{
    RN_BEFORE_FREE(data);
    envoy_config *config = data;
    g_hash_table_unref(config->domains_by_name);
    g_ptr_array_unref(config->domains);
}

void envoy_config_release(envoy_config *config)
{
    RN_BEFORE_RELEASE(config);
    g_atomic_rc_box_release_full(config, clear_config);
}
