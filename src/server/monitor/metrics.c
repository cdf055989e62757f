/* Label values are Ration's own words, hashes, and the names of rules and direct limits. None of
 * them comes from a client. */
#include "server/monitor/metrics.h"

#include "core/algorithm/operation.h"

typedef struct page {
    GString *out;
    const char *name; /* of the metric being written */
} page;

static void begin(page *self, const char *name, const char *type, const char *help)
{
    self->name = name;
    g_string_append_printf(self->out, "# HELP ration_%s %s\n# TYPE ration_%s %s\n", name, help,
                           name, type);
}

static void append_label_value(GString *out, const char *value)
{
    for (; *value; value++) {
        if (strchr("\"\\\n", *value))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *value == '\n' ? 'n' : *value);
    }
}

/* `labels` holds names and values in turn, and ends in NULL. */
static void write_sample(page *self, const char *suffix, const char *const *labels, double value)
{
    g_string_append_printf(self->out, "ration_%s%s", self->name, suffix);
    for (size_t i = 0; labels[i]; i += 2) {
        g_string_append_printf(self->out, "%c%s=\"", i ? ',' : '{', labels[i]);
        append_label_value(self->out, labels[i + 1]);
        g_string_append(self->out, labels[i + 2] ? "\"" : "\"}");
    }
    g_string_append_printf(self->out, " %.16g\n", value);
}

#define LABELS(...) ((const char *[]){__VA_ARGS__, NULL})
#define SAMPLE(self, value, ...) write_sample(self, "", LABELS(__VA_ARGS__), (double)(value))

static void single(page *self, const char *name, const char *type, const char *help, double value)
{
    begin(self, name, type, help);
    SAMPLE(self, value, NULL);
}

static void write_histogram(page *self, const char *name, const char *help, const histogram *times)
{
    begin(self, name, "histogram", help);
    uint64_t count = 0;
    for (int i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";
        if (i < HISTOGRAM_BOUNDS)
            g_ascii_formatd(bound, sizeof bound, "%g", (double)histogram_bounds_ns[i] / 1e9);
        count += times->counts[i];
        write_sample(self, "_bucket", LABELS("le", bound), (double)count);
    }
    write_sample(self, "_sum", LABELS(NULL), times->sum_ns / 1e9);
    write_sample(self, "_count", LABELS(NULL), (double)count);
}

static void write_node_counts(page *self, const monitor_reading *reading)
{
    const ration_statistics *counts = reading->statistics;
    begin(self, "checks_total", "counter", "Checks, by outcome.");
    for (ration_outcome each = RATION_OUTCOME_ALLOWED; ration_outcome_name(each); each++) {
        if (each != RATION_OUTCOME_SHADOW)
            SAMPLE(self, ration_statistics_checks(counts, each), "outcome",
                   ration_outcome_name(each));
    }
    begin(self, "denials_total", "counter", "Denied checks, by reason.");
    for (ration_reason each = RATION_REASON_LIMIT; ration_reason_name(each); each++) {
        if (each != RATION_REASON_EXPIRED)
            SAMPLE(self, ration_statistics_denials(counts, each), "reason",
                   ration_reason_name(each));
    }
    begin(self, "operations_total", "counter", "Requests decided, by operation.");
    for (ration_op op = RATION_CHECK; ration_op_name(op); op++)
        SAMPLE(self, ration_statistics_operations(counts, op), "op", ration_op_name(op));
    begin(self, "expired_tickets_total", "counter",
          "Settlements and renewals whose ticket was spent, had run out or was foreign.");
    for (ration_op op = RATION_CHECK; ration_op_name(op); op++) {
        if (rn_can_expire(op))
            SAMPLE(self, ration_statistics_expired(counts, op), "op", ration_op_name(op));
    }
    single(self, "request_errors_total", "counter", "Requests that the policy could not decide.",
           (double)counts->errors);
    single(self, "uncounted_total", "counter",
           "Requests allowed but not recorded, for want of room or of a store.",
           (double)counts->uncounted);
    single(self, "fallbacks_total", "counter", "Requests that on_store_error decided.",
           (double)counts->fallbacks);
    write_histogram(self, "decision_duration_seconds",
                    "Time from a parsed request to its decision.", &reading->latency);
    write_histogram(self, "store_duration_seconds",
                    "Time that a group of requests waited for Redis or the state file.",
                    &reading->store_latency);
}

static void write_outcomes(page *self, G_GNUC_UNUSED const rn_rule *rule,
                           const ration_rule_statistics *counts)
{
    for (ration_outcome each = RATION_OUTCOME_ALLOWED; ration_outcome_name(each); each++)
        SAMPLE(self, ration_rule_statistics_checks(counts, each), "rule", counts->name, "outcome",
               ration_outcome_name(each));
}

static void write_empty_keys(page *self, const rn_rule *rule, const ration_rule_statistics *counts)
{
    if (rule && rule->key_count)
        SAMPLE(self, counts->empty_keys, "rule", counts->name);
}

static void write_fallbacks(page *self, G_GNUC_UNUSED const rn_rule *rule,
                            const ration_rule_statistics *counts)
{
    SAMPLE(self, counts->fallbacks, "rule", counts->name);
}

static void write_expired(page *self, const rn_rule *rule, const ration_rule_statistics *counts)
{
    if (!reading_has_tickets(rule))
        return;
    for (ration_op op = RATION_CHECK; ration_op_name(op); op++) {
        if (rn_can_expire(op))
            SAMPLE(self, ration_rule_statistics_expired(counts, op), "rule", counts->name, "op",
                   ration_op_name(op));
    }
}

static bool has_limit(const rn_rule *rule)
{
    return rule && !rn_own_terms(rule)->unlimited;
}

static void write_limit(page *self, const rn_rule *rule, const ration_rule_statistics *counts)
{
    if (has_limit(rule))
        SAMPLE(self, rn_own_terms(rule)->limit.count, "rule", counts->name);
}

static void write_current_limit(page *self, const rn_rule *rule,
                                const ration_rule_statistics *counts)
{
    if (has_limit(rule))
        SAMPLE(self, counts->current_count, "rule", counts->name);
}

static void write_period(page *self, const rn_rule *rule, const ration_rule_statistics *counts)
{
    if (has_limit(rule) && rule->period_us)
        SAMPLE(self, (double)rule->period_us / 1e6, "rule", counts->name);
}

static const struct {
    const char *name, *type, *help;
    void (*write)(page *self, const rn_rule *rule, const ration_rule_statistics *counts);
} rule_metrics[] = {
    {"decisions_total", "counter", "Checks, by rule and outcome.", write_outcomes},
    {"empty_keys_total", "counter", "Checks whose key had an empty part.", write_empty_keys},
    {"rule_fallbacks_total", "counter", "Requests that the rule's on_store_error decided.",
     write_fallbacks},
    {"rule_expired_tickets_total", "counter",
     "Settlements and renewals for which the rule no longer held anything.", write_expired},
    {"limit_configured", "gauge", "The rule's count for each period, as written.", write_limit},
    {"limit_current", "gauge", "The rule's count, as adaptation has it now.", write_current_limit},
    {"limit_period_seconds", "gauge", "The rule's period.", write_period},
};

static void write_rules(page *self, const ration_statistics *statistics)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rule_metrics); i++) {
        begin(self, rule_metrics[i].name, rule_metrics[i].type, rule_metrics[i].help);
        for (size_t j = 0; j < statistics->rule_count; j++) {
            const ration_rule_statistics *counts = ration_statistics_rule(statistics, j);
            rule_metrics[i].write(self, reading_rule(statistics, counts), counts);
        }
    }
}

static void write_stores(page *self, const monitor_reading *reading)
{
    single(self, "keys", "gauge", "Keys held in memory.", (double)reading->usage.keys);
    single(self, "memory_bytes", "gauge", "Memory that counters use.",
           (double)reading->usage.bytes);
    single(self, "memory_cap_bytes", "gauge", "The most memory that counters may use.",
           (double)reading->statistics->memory_cap_bytes);
    single(self, "overrides", "gauge", "Overrides that have not expired.",
           (double)reading->statistics->override_count);
    begin(self, "store_up", "gauge", "Whether the store answers.");
    for (size_t i = 0; i < reading->store_count; i++)
        SAMPLE(self, reading->stores[i].is_up, "store", reading->stores[i].name);
    begin(self, "store_nodes", "gauge", "Servers last seen to share the store.");
    for (size_t i = 0; i < reading->store_count; i++) {
        if (reading->stores[i].node_count)
            SAMPLE(self, reading->stores[i].node_count, "store", reading->stores[i].name);
    }
}

static void write_plans(page *self, const monitor_reading *reading)
{
    single(self, "idempotency_keys_forgotten_total", "counter",
           "Idempotency keys that gave way before their time, for want of memory.",
           (double)reading->forgotten_count);
    single(self, "events_total", "counter", "Events of notify_at that this node has taken up.",
           (double)reading->events.announced);
    single(self, "events_waiting", "gauge", "Those of them that are not yet delivered.",
           (double)reading->events.waiting);
    single(self, "webhook_failures_total", "counter", "Posts that the webhook did not take.",
           (double)reading->events.failures);
}

static void write_reloads(page *self, const reload_reading *reload)
{
    begin(self, "reloads_total", "counter", "Attempts to read the policy again, by result.");
    SAMPLE(self, reload->successes, "result", "success");
    SAMPLE(self, reload->failures, "result", "failure");
    single(self, "last_reload_successful", "gauge",
           "0 while the policy's files have mistakes and an older policy is in force.",
           !reload->mistakes);
    single(self, "last_reload_timestamp_seconds", "gauge",
           "The time of the last attempt to reload, or 0.", (double)reload->time_us / 1e6);
    begin(self, "policy_info", "gauge", "A hash of the files of the policy in force.");
    SAMPLE(self, 1, "hash", reload->hash);
}

void metrics_append(GString *out, const monitor_reading *reading)
{
    page self = {.out = out};
    write_rules(&self, reading->statistics);
    write_node_counts(&self, reading);
    write_stores(&self, reading);
    write_plans(&self, reading);
    write_reloads(&self, &reading->reload);
    single(&self, "start_time_seconds", "gauge", "When the server started.",
           (double)reading->started_us / 1e6);
    begin(&self, "build_info", "gauge", "The version of the server.");
    SAMPLE(&self, 1, "version", ration_version());
}
