/* Access logs. The input is a log in any known format and carriers, or an nginx log_format string,
 * a NUL and a log in that format. */
#include "fuzz/files.h"
#include "tools/replay/log/log_file.h"
#include "util/quantity/quantity.h"

#include <inttypes.h>

static const char policy_yaml[] =
    "trusted_proxies: [10.0.0.0/8]\n"
    "attributes: {q: {query: q}, c: {cookie: c}, k: {header: X-Key}}\n"
    "rules: [{name: a, limit: 1/s, cost: bytes,\n"
    "         key: [ip, path, host, method, user, user_agent, status, q, c, k, tenant.id]}]\n";

static vocabulary *words;
static formats known;

static void start(void)
{
    static ration_policy *policy;
    ration_policy_parse(policy_yaml, strlen(policy_yaml), NULL, &policy, NULL);
    require(policy);
    static const char *const mappings[] = {"user=who.0.name", "user=remote_user", NULL};
    char *mistake;
    words = vocabulary_new(policy, mappings, &mistake);
    require(!mistake);
    require(!formats_init(&known, NULL, words));
}

static void check_time(ration_text text)
{
    timestamp stamp, again;
    if (!rn_timestamp_read(text, &stamp))
        return;
    require(stamp.resolution_us > 0 && stamp.time_us % stamp.resolution_us == 0);
    g_autofree char *printed = rn_timestamp_text(stamp.time_us);
    require(rn_timestamp_read(ration_text_of(printed), &again));
    require(again.time_us == stamp.time_us - stamp.time_us % RN_SECOND_US);

    /* GLib has no leap second, and reads a fraction through a double. */
    g_autofree char *written = g_strndup(text.data, text.size);
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(written, NULL);
    if (moment && written[4] == '-' && !strstr(written, ":60") && !strpbrk(written, ".,"))
        require(g_date_time_to_unix(moment) * RN_SECOND_US == stamp.time_us);
}

static void append_entry(GString *out, const entry *request)
{
    ration_attribute attributes[RATION_MAX_ATTRIBUTES];
    g_string_append_printf(out, "%" PRIu64 " %" PRId64, request->line_number, request->time_us);
    for (size_t i = 0, count = entry_unpack(request, words, attributes); i < count; i++) {
        g_string_append_c(g_string_append(out, attributes[i].name.data), '=');
        g_string_append_len(out, attributes[i].value.data, (gssize)attributes[i].value.size);
    }
}

/* Every request that the file gives. NULL if it cannot be replayed. */
static GString *read_log(const formats *all, ration_text contents)
{
    bool has_attribute[RATION_MAX_ATTRIBUTES] = {0};
    sightings seen = {has_attribute, (bool[2]){0}, 0};
    g_autoptr(GString) requests = g_string_new(NULL);
    g_autofree entry *request = NULL;
    log_file log;
    log_file_init(&log, file_holding(0, contents), all, false);
    log_file_open(&log);
    while (log_file_next(&log, &request, &seen))
        append_entry(requests, request);
    for (size_t i = 0; i < MIN(log.skipped.count, G_N_ELEMENTS(log.skipped.first)); i++)
        require(is_printable(log.skipped.first[i].problem, ""));
    require(!log.ip_advice || is_printable(log.ip_advice, ""));
    require(!log.doubt || all->is_given || is_printable(log.doubt, "\n"));
    bool has_error = log.error;
    require(!has_error || all->is_given || is_printable(log.error, "\n"));
    log_file_clear(&log);
    return has_error ? NULL : g_steal_pointer(&requests);
}

static void check_as_saved_on_windows(const formats *all, ration_text log, const GString *requests)
{
    if (!requests || !requests->len || *log.data == '\x1f' || (uint8_t)*log.data >= 0xef ||
        !memchr(log.data, '\n', log.size)) /* gzip, or a BOM already */
        return;
    g_autoptr(GString) saved = g_string_new("\ufeff");
    for (size_t i = 0; i < log.size; i++)
        g_string_append_c(log.data[i] == '\n' ? g_string_append_c(saved, '\r') : saved,
                          log.data[i]);
    g_autoptr(GString) again = read_log(all, (ration_text){saved->str, saved->len});
    require(again && g_string_equal(again, requests));
}

/* In a file a line has neighbours, which would hide a read past its end. */
static void check_alone(const formats *all, ration_text line)
{
    g_autofree char *copy = exact_copy(line);
    line.data = copy;
    check_time(line);
    recogniser reader;
    recogniser_init(&reader, all);
    timestamp stamp;
    if (recogniser_read(&reader, line, false, NULL, &stamp) == READ_REQUEST) {
        bool has_attribute[RATION_MAX_ATTRIBUTES] = {0};
        check_time(fields_get(&reader.fields, ROLE_TIME));
        g_free(
            entry_pack(NULL, words, &reader.fields, &(sightings){has_attribute, (bool[2]){0}, 0}));
    }
    recogniser_clear(&reader);
}

static void check_log(const formats *all, ration_text log)
{
    check_alone(all, rn_text_before(log, '\n'));
    g_autoptr(GString) requests = read_log(all, log);
    check_as_saved_on_windows(all, log, requests);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!words)
        start();
    ration_text input = {(const char *)data, size};
    ration_text first = rn_text_before(input, '\0');
    if (first.size == size || !memchr(first.data, '$', first.size)) {
        check_log(&known, input);
        return 0;
    }
    g_autofree char *log_format = g_strndup(first.data, first.size);
    formats given;
    g_autofree char *mistake = formats_init(&given, log_format, words);
    if (!mistake)
        check_log(&given, rn_text_after(input, first.size + 1));
    formats_clear(&given);
    return 0;
}
