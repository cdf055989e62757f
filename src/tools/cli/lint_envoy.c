#include "tools/cli/lint_envoy.h"

#include "server/envoy/config.h"
#include "tools/cli/columns.h"
#include "tools/cli/report.h"
#include "util/quantity/quantity.h"

#include <inttypes.h>

static const char *const headings[] = {"ALGORITHM", "LIMIT", "BURST", "AT MOST", "DESCRIPTOR"};

enum {
    COLUMN_COUNT = G_N_ELEMENTS(headings)
};

static bool has_burst(const envoy_limit *limit)
{
    return rn_is_bucket(limit->algorithm) && !limit->unlimited && limit->count > 0;
}

static int64_t peak_of(const envoy_limit *limit)
{
    return rn_peak_per_period(limit->algorithm,
                              &(rn_limit){.count = limit->count,
                                          .burst = limit->burst,
                                          .period = envoy_units[limit->unit].period_us,
                                          .longest_wait = RN_LONGEST_WAIT_US});
}

static char *limit_text(const envoy_limit *limit)
{
    return limit->unlimited
               ? g_strdup("unlimited")
               : g_strdup_printf("%" PRIu32 "/%s", limit->count, envoy_units[limit->unit].name);
}

static char *peak_text(const envoy_limit *limit)
{
    if (limit->unlimited)
        return g_strdup("unlimited");
    const char *mode = limit->shadow ? " (shadow)" : limit->quota ? " (quota)" : "";
    return g_strdup_printf("%" PRId64 " in any %s%s", peak_of(limit), envoy_units[limit->unit].name,
                           mode);
}

static void add_row(GPtrArray *cells, const envoy_limit *limit)
{
    char *row[COLUMN_COUNT] = {
        g_strdup(limit->unlimited ? "-" : ration_algorithm_name(limit->algorithm)),
        limit_text(limit),
        has_burst(limit) ? g_strdup_printf("%" PRIu64, limit->burst) : g_strdup("-"),
        peak_text(limit),
        envoy_node_path(limit->descriptor),
    };
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        g_ptr_array_add(cells, row[i]);
}

static void print_domain(const envoy_domain *domain)
{
    guint count = domain->limits->len;
    report_path(stdout, domain->file);
    printf(": domain %s, %u limit%s\n", rn_quote(domain->name).text, count, count == 1 ? "" : "s");
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; count && i < COLUMN_COUNT; i++)
        g_ptr_array_add(cells, g_strdup(headings[i]));
    for (guint i = 0; i < count; i++)
        add_row(cells, domain->limits->pdata[i]);
    columns_print(cells, COLUMN_COUNT);
}

static void print_config(const char *path, const envoy_config *config)
{
    guint count = config->domains->len;
    report_path(stdout, path);
    printf(": %u domain%s, no mistakes\n", count, count == 1 ? "" : "s");
    for (guint i = 0; i < count; i++)
        print_domain(config->domains->pdata[i]);
}

static json_t *limit_json(const envoy_domain *domain, const envoy_limit *limit)
{
    g_autofree char *text = limit_text(limit);
    g_autofree char *path = envoy_node_path(limit->descriptor);
    json_t *burst = has_burst(limit) ? json_integer((json_int_t)limit->burst) : NULL;
    json_t *peak = limit->unlimited ? NULL : json_integer(peak_of(limit));
    return json_pack("{s:s, s:s, s:s, s:s, s:b, s:s, s:o?, s:o?, s:[]}", "name", limit->label,
                     "domain", domain->name.data, "descriptor", path, "algorithm",
                     ration_algorithm_name(limit->algorithm), "shadow", limit->shadow, "limit",
                     text, "burst", burst, "at_most", peak, "tiers");
}

static json_t *config_json(const char *path, const envoy_config *config, const char *errors)
{
    json_t *rules = json_array();
    for (guint i = 0; config && i < config->domains->len; i++) {
        const envoy_domain *domain = config->domains->pdata[i];
        for (guint j = 0; j < domain->limits->len; j++)
            json_array_append_new(rules, limit_json(domain, domain->limits->pdata[j]));
    }
    json_t *file = report_file_json(path, errors);
    json_object_set_new(file, "rules", rules);
    return file;
}

bool lint_envoy_folder(const char *path, json_t *files)
{
    g_autofree char *errors = NULL;
    envoy_config *config = envoy_config_load(path, NULL, &errors);
    if (files)
        json_array_append_new(files, config_json(path, config, errors));
    else if (config)
        print_config(path, config);
    else
        report_errors(errors);
    g_clear_pointer(&config, envoy_config_release);
    return !errors;
}
