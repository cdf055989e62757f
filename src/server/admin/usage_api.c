#include "server/admin/usage_api.h"

#include "policy/policy.h"
#include "server/request/pairs.h"
#include "server/request/usage_json.h"
#include "util/csv/writer.h"
#include "util/quantity/calendar.h"
#include "util/quantity/timestamp.h"
#include "util/text/append.h"

#define REFUSE(call, ...) (admin_refuse(call, STATUS_BAD_REQUEST, __VA_ARGS__), false)
#define ATTRIBUTE_PREFIX "attribute."

/* An answer takes the engine's pages until it has so many rows, or has taken so long. */
#define ENOUGH_ROWS 1000
#define ENOUGH_US (G_USEC_PER_SEC / 2)

typedef struct listing {
    ration_usage_query query;
    ration_attribute attributes[RATION_MAX_ATTRIBUTES];
    bool has_time, wants_all;
    bool shows_ids; /* as a masked secret does not tell keys apart */
    int64_t at_us;
    guint64 nearest; /* how many rows to keep, or 0 for all */

    json_t *rows;
    GString *csv; /* or NULL */
    size_t row_count;
} listing;

static ration_text keep_decoded(admin_call *call, ration_text written)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    ration_text text = pairs_parameter_value(written, scratch);
    return (ration_text){g_string_chunk_insert_len(call->texts, text.data, (gssize)text.size),
                         text.size};
}

static bool read_attributes(admin_call *call, listing *self)
{
    static const char *const own_names[] = {"rule", "at", "cursor", "nearest", "format", NULL};
    self->query.attributes = self->attributes;
    for (ration_text rest = call->query; rest.size;) {
        ration_text value = text_cut(&rest, '&'), name = keep_decoded(call, text_cut(&value, '='));
        if (!name.size || g_strv_contains(own_names, name.data))
            continue;
        if (self->query.attribute_count == RATION_MAX_ATTRIBUTES)
            return REFUSE(call, "a key has at most %d attributes", RATION_MAX_ATTRIBUTES);
        if (g_str_has_prefix(name.data, ATTRIBUTE_PREFIX))
            name = rn_text_after(name, strlen(ATTRIBUTE_PREFIX));
        self->attributes[self->query.attribute_count++] =
            (ration_attribute){name, keep_decoded(call, value)};
    }
    return true;
}

static bool read_query(admin_call *call, const rn_rule *rule, listing *self)
{
    const char *at = admin_parameter(call, "at"), *nearest = admin_parameter(call, "nearest");
    const char *format = admin_parameter(call, "format") ?: "json";
    self->wants_all = at && strcmp(at, "all") == 0;
    self->has_time = at && !self->wants_all;
    if (self->has_time && !rn_calendar_read_time(rule ? rn_own_terms(rule)->limit.calendar : NULL,
                                                 ration_text_of(at), &self->at_us))
        return REFUSE(call,
                      "%s is not a time; write it like 2027-01-31, 2027-01-31T09:00:00Z or as Unix "
                      "seconds, or give all",
                      rn_quote(ration_text_of(at)).text);
    if (nearest && !g_ascii_string_to_unsigned(nearest, 10, 1, ENOUGH_ROWS, &self->nearest, NULL))
        return REFUSE(call, "nearest must be from 1 to %d", ENOUGH_ROWS);
    if (strcmp(format, "csv") == 0 && !nearest)
        self->csv = g_string_new(NULL);
    else if (strcmp(format, "json") != 0)
        return REFUSE(call, "the format is json or csv, and with nearest only json");
    for (size_t i = 0; rule && i < rule->key_count; i++)
        self->shows_ids |= rule->key[i]->secret;
    return read_attributes(call, self);
}

/* The key's cells come first, and `id` last if it shows. */
static void append_record(listing *self, const ration_attribute *attributes, size_t count,
                          const char *const others[5])
{
    ration_text cells[RATION_MAX_ATTRIBUTES + 5];
    for (size_t i = 0; i < count; i++)
        cells[i] = attributes[i].value;
    for (size_t i = 0; i < (self->shows_ids ? 5 : 4); i++)
        cells[count++] = ration_text_of(others[i]);
    rn_csv_append_record(self->csv, cells, count);
}

static void append_header(listing *self, const rn_rule *rule)
{
    ration_attribute names[RATION_MAX_ATTRIBUTES];
    for (size_t i = 0; i < rule->key_count; i++)
        names[i].value = rule->key[i]->name;
    append_record(self, names, rule->key_count,
                  (const char *[]){"start", "end", "used", "limit", "id"});
}

static void append_row(listing *self, const ration_key_usage *key, const ration_period *period)
{
    g_autofree char *start = rn_timestamp_text(period->start_us);
    g_autofree char *end = rn_timestamp_text(period->end_us);
    char used[24], limit[24] = "";
    g_snprintf(used, sizeof used, "%" G_GUINT64_FORMAT, period->used);
    if (period->limit != RATION_UNLIMITED)
        g_snprintf(limit, sizeof limit, "%" G_GINT64_FORMAT, period->limit);
    append_record(self, key->attributes, key->attribute_count,
                  (const char *[]){start, end, used, limit, key->id});
}

/* A limit of 0 counts as 1. */
static double share_of(double used, double limit)
{
    return used / MAX(limit, 1);
}

static double share_at(const json_t *rows, size_t index)
{
    const json_t *row = json_array_get(rows, index);
    return share_of(json_number_value(json_object_get(row, "used")),
                    json_number_value(json_object_get(row, "limit")));
}

/* Where it belongs among the nearest, which may be past the last. */
static size_t rank_of(const listing *self, const ration_period *period)
{
    if (period->limit == RATION_UNLIMITED)
        return self->nearest;
    double share = share_of((double)period->used, (double)period->limit);
    size_t place = json_array_size(self->rows);
    while (place && share_at(self->rows, place - 1) < share)
        place--;
    return place;
}

static void add_period(listing *self, const ration_key_usage *key, const ration_period *period)
{
    self->row_count += !self->nearest;
    if (self->csv) {
        append_row(self, key, period);
        return;
    }
    size_t place = self->nearest ? rank_of(self, period) : json_array_size(self->rows);
    if (self->nearest && place == self->nearest)
        return;
    json_t *row = usage_json(key->attributes, key->attribute_count, period);
    if (self->shows_ids)
        json_object_set_new(row, "id", json_string(key->id));
    json_array_insert_new(self->rows, place, row);
    if (self->nearest)
        json_array_remove(self->rows, self->nearest);
}

static void add_page(listing *self, const ration_usage_page *page)
{
    int64_t at_us = self->has_time ? self->at_us : page->now_us;
    for (const ration_key_usage *key = page->keys; key != page->keys + page->count; key++) {
        for (size_t i = 0; i < key->period_count; i++) {
            const ration_period *period = &key->periods[i];
            if (period->used &&
                (self->wants_all || (period->start_us <= at_us && at_us < period->end_us)))
                add_period(self, key, period);
        }
    }
}

static json_t *list(admin_call *call, listing *self)
{
    int64_t until_us = g_get_monotonic_time() + ENOUGH_US, now_us;
    do {
        ration_usage_page *page;
        char *error;
        ration_status status =
            ration_engine_list_usage(call->admin->engine, &self->query, &page, &error);
        if (status != RATION_OK)
            return admin_fail(call, status, error);
        if (page->count)
            add_page(self, page);
        now_us = page->now_us;
        self->query.cursor = page->next ? g_string_chunk_insert(call->texts, page->next) : NULL;
        ration_usage_page_free(page);
    } while (self->query.cursor && self->row_count < ENOUGH_ROWS &&
             g_get_monotonic_time() < until_us);
    return json_pack("{s:o, s:o, s:s?}", "time", admin_time(now_us), self->csv ? "csv" : "usage",
                     self->csv ? json_string(self->csv->str) : json_incref(self->rows), "next",
                     self->query.cursor);
}

json_t *admin_list_usage(admin_call *call)
{
    listing self = {
        .query = {admin_parameter(call, "rule"), .cursor = admin_parameter(call, "cursor")}};
    if (!self.query.rule)
        return admin_refuse(call, STATUS_BAD_REQUEST, "name the rule, as in ?rule=monthly");
    ration_policy *policy = ration_engine_policy(call->admin->engine);
    const rn_rule *rule = rn_policy_find_rule(policy, ration_text_of(self.query.rule));
    bool is_read = read_query(call, rule, &self);
    if (self.csv && rule && !self.query.cursor)
        append_header(&self, rule);
    ration_policy_free(policy);
    self.rows = json_array();
    json_t *reply = is_read ? list(call, &self) : NULL;
    json_decref(self.rows);
    if (self.csv)
        g_string_free(self.csv, TRUE);
    return reply;
}
