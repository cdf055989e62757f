/* Listing and importing, of ration/usage.h. */
#include "engine/ledgers.h"

#include <sodium/utils.h>

#define ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define CHANGES_AT_ONCE 1024
#define LATEST_US (RN_LATEST_NS / 1000)

/* A key's id is the Base64 of this and its label. */
typedef struct __attribute__((packed)) id_head {
    uint64_t rule_id; /* little-endian; it stands for the rule's name, period and key */
    rn_digest digest;
} id_head;

typedef struct owned_page {
    ration_usage_page page; /* first, as callers hand back this pointer */
    GArray *keys;
    GPtrArray *parts;
    GStringChunk *texts;
} owned_page;

static ration_status find_rule(ration_engine *engine, const char *name, rn_ledger_rule *rule,
                               char **cause)
{
    if (!engine || !name)
        return RATION_ERROR_ARGUMENT;
    if (rn_engine_is_inherited(engine))
        return RATION_ERROR_FORK;
    *rule = rn_ledger_rule_find(engine, name, 0);
    if (rule->rule && rule->rule->history)
        return RATION_OK;
    ration_text text = ration_text_of(name);
    if (!rn_policy_find_rule(rule->generation->policy, text)) {
        *cause = g_strdup_printf("there is no rule %s", rn_quote(text).text);
        return RATION_ERROR_NOT_FOUND;
    }
    *cause = g_strdup_printf("the rule %s keeps no usage; give it a history, like history: 13",
                             rn_quote(text).text);
    return RATION_ERROR_REQUEST;
}

/* ---- Listing ---- */

static bool has_values(const ration_key_usage *key, const ration_usage_query *query)
{
    size_t found = 0;
    for (size_t i = 0; i < query->attribute_count; i++) {
        for (size_t j = 0; j < key->attribute_count; j++)
            found += rn_text_equal(query->attributes[i].name, key->attributes[j].name) &&
                     rn_text_equal(query->attributes[i].value, key->attributes[j].value);
    }
    return found == query->attribute_count;
}

static const char *keep_id(owned_page *self, const rn_ledger_rule *rule, const rn_ledger *ledger)
{
    ration_text label = rn_ledger_label_mask(rule->rule, rn_ledger_label(ledger), self->texts);
    id_head head = {GUINT64_TO_LE(rule->counter->stored.id), ledger->digest};
    g_autoptr(GString) bytes = g_string_new_len((const char *)&head, sizeof head);
    g_string_append_len(bytes, label.data, (gssize)label.size);
    size_t size = sodium_base64_encoded_len(bytes->len, ENCODING);
    char *text = g_malloc(size);
    g_ptr_array_add(self->parts, text);
    return sodium_bin2base64(text, size, (unsigned char *)bytes->str, bytes->len, ENCODING);
}

/* `filter` may be NULL. */
static void add_key(owned_page *self, const rn_ledger_rule *rule, const rn_ledger *ledger,
                    const ration_usage_query *filter)
{
    ration_attribute *attributes = g_new(ration_attribute, rule->rule->key_count);
    ration_period *periods = g_new(ration_period, (size_t)ledger->period_count);
    g_ptr_array_add(self->parts, attributes);
    g_ptr_array_add(self->parts, periods);
    ration_key_usage key = {NULL, attributes, rule->rule->key_count, .periods = periods};
    int64_t keep_us = rn_ledger_terms_of(rule->rule, rule->counter).keep_us;
    int64_t now_us = MIN(self->page.now_us, rn_engine_now_us(rule->engine));
    for (int64_t i = 0; i < ledger->period_count; i++) {
        if (ledger->periods[i].end > now_us - keep_us)
            periods[key.period_count++] = rn_period_show(rule->engine, ledger, &ledger->periods[i]);
    }
    if (!key.period_count ||
        !rn_ledger_label_read(rule->rule, rn_ledger_label(ledger), attributes, self->texts) ||
        (filter && !has_values(&key, filter)))
        return;
    key.id = keep_id(self, rule, ledger);
    g_array_append_val(self->keys, key);
}

/* Sets `digest` if the query names a whole key. Returns NULL, or what is wrong with it. */
static char *read_values(const rn_ledger_rule *found, const ration_usage_query *query,
                         rn_digest *digest, bool *is_whole)
{
    const rn_rule *rule = found->rule;
    ration_request request = {.attributes = query->attributes,
                              .attribute_count = query->attribute_count};
    char problem[RN_ERROR_SIZE];
    if (!rn_request_check(&request, problem))
        return g_strdup(problem);
    rn_selection *selection = rn_selection_new();
    *is_whole = query->attribute_count && rule->key_count &&
                rn_select_key(found->generation->policy, rule, &request, selection);
    if (*is_whole)
        *digest = rn_digest_of(selection->items[0].key);
    rn_selection_free(selection);
    for (size_t i = 0; !*is_whole && i < query->attribute_count; i++) {
        g_autofree char *name =
            g_strndup(query->attributes[i].name.data, query->attributes[i].name.size);
        if (!g_strv_contains((const char *const *)rule->key_names, name))
            return g_strdup_printf("the rule %s does not count by %s",
                                   rn_quote(ration_text_of(rule->name)).text,
                                   rn_quote(query->attributes[i].name).text);
    }
    return NULL;
}

ration_status ration_engine_list_usage(ration_engine *engine, const ration_usage_query *query,
                                       ration_usage_page **page, char **error)
{
    static const ration_usage_query zero;
    if (page)
        *page = NULL;
    if (!query || !page || memcmp(query->reserved, zero.reserved, sizeof zero.reserved) != 0)
        return rn_report(RATION_ERROR_ARGUMENT, NULL, error);
    g_auto(rn_ledger_rule) rule = {0};
    char *cause = NULL;
    ration_status status = find_rule(engine, query->rule, &rule, &cause);
    if (status != RATION_OK)
        return rn_report(status, cause, error);
    rn_digest digest;
    bool is_whole = false;
    if ((cause = read_values(&rule, query, &digest, &is_whole)))
        return rn_report(RATION_ERROR_REQUEST, cause, error);

    rn_ledger_query reading = {.digest = is_whole ? &digest : NULL,
                               .cursor = is_whole ? NULL : g_strdup(query->cursor)};
    g_autoptr(GPtrArray) ledgers = g_ptr_array_new_with_free_func(g_free);
    status = rn_ledgers_read(&rule, &reading, ledgers, &cause);
    if (status != RATION_OK) {
        g_free(reading.cursor);
        return rn_report(status, cause, error);
    }
    owned_page *self = g_new(owned_page, 1);
    *self = (owned_page){{.next = reading.cursor, .now_us = rn_ledgers_now_us(engine)},
                         g_array_new(FALSE, FALSE, sizeof(ration_key_usage)),
                         g_ptr_array_new_with_free_func(g_free),
                         g_string_chunk_new(4096)};
    g_ptr_array_add(self->parts, reading.cursor);
    for (guint i = 0; i < ledgers->len; i++)
        add_key(self, &rule, ledgers->pdata[i], is_whole ? NULL : query);
    self->page.keys = (const void *)self->keys->data;
    self->page.count = self->keys->len;
    *page = &self->page;
    return rn_report(RATION_OK, NULL, error);
}

void ration_usage_page_free(ration_usage_page *page)
{
    owned_page *self = (owned_page *)page;
    if (!self)
        return;
    g_array_unref(self->keys);
    g_ptr_array_unref(self->parts);
    g_string_chunk_free(self->texts);
    g_free(self);
}

/* ---- Importing ---- */

static const char *find_mistake(const ration_period *period, const ration_period *before)
{
    if (period->start_us < 0 || period->end_us <= period->start_us || period->end_us > LATEST_US)
        return "a period does not end after it starts, from 1970 on";
    if (before && period->start_us < before->end_us)
        return "its periods overlap, or are not oldest first";
    if (period->used > RN_MAX_USED || period->counted > period->used)
        return "a period's use is above 2 x 10^15, or less than the part that counts";
    if (period->limit < RATION_UNLIMITED || period->limit > (int64_t)RATION_MAX_COUNT ||
        period->announced_ppm > RN_WHOLE_PPM || period->reached_ppm > RN_WHOLE_PPM)
        return "a period's limit or announced share is out of range";
    return NULL;
}

/* Adds the key's changes. Returns NULL, or what is wrong. */
static const char *read_key(const rn_ledger_rule *rule, const ration_key_usage *key,
                            GArray *changes, GStringChunk *texts)
{
    size_t size = key->id ? strlen(key->id) : 0;
    char *bytes = g_string_chunk_insert(texts, size ? key->id : "");
    id_head head;
    ration_attribute attributes[RATION_MAX_ATTRIBUTES];
    if (sodium_base642bin((unsigned char *)bytes, size, key->id ? key->id : "", size, NULL, &size,
                          NULL, ENCODING) != 0 ||
        size < sizeof head || (key->period_count && !key->periods))
        return "its id is damaged";
    memcpy(&head, bytes, sizeof head);
    ration_text label = {bytes + sizeof head, size - sizeof head};
    if (GUINT64_FROM_LE(head.rule_id) != rule->counter->stored.id)
        return "it was counted by a rule of another name, period or key";
    if (!rn_ledger_label_read(rule->rule, label, attributes, texts))
        return "its id is damaged";
    for (size_t i = 0; i < key->period_count; i++) {
        const ration_period *period = &key->periods[i];
        const char *mistake = find_mistake(period, i ? period - 1 : NULL);
        if (mistake)
            return mistake;
        rn_ledger_change change = {
            RN_LEDGER_IMPORT,
            head.digest,
            rn_ledger_label_mask(rule->rule, label, texts),
            {period->start_us, period->end_us, CLAMP(period->first_start_us, 0, LATEST_US),
             .last = CLAMP(period->changed_us, 0, LATEST_US), .total = (int64_t)period->used,
             .limit = period->limit, .reached = period->reached_ppm,
             .confirmed = period->announced_ppm},
            (int64_t)period->counted};
        g_array_append_val(changes, change);
    }
    return NULL;
}

ration_status ration_engine_import_usage(ration_engine *engine, const char *name,
                                         const ration_key_usage *keys, size_t count,
                                         bool only_checks, char **error)
{
    g_auto(rn_ledger_rule) rule = {0};
    char *cause = NULL;
    ration_status status =
        count && !keys ? RATION_ERROR_ARGUMENT : find_rule(engine, name, &rule, &cause);
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(rn_ledger_change));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    for (size_t i = 0; status == RATION_OK && i < count; i++) {
        const char *mistake = read_key(&rule, &keys[i], changes, texts);
        if (mistake) {
            cause = count > 1 ? g_strdup_printf("key %zu cannot be imported: %s", i + 1, mistake)
                              : g_strconcat("the key cannot be imported: ", mistake, NULL);
            status = RATION_ERROR_REQUEST;
        }
    }
    for (guint first = 0; status == RATION_OK && !only_checks && first < changes->len;
         first += CHANGES_AT_ONCE)
        status = rn_ledgers_change(&rule, &g_array_index(changes, rn_ledger_change, first),
                                   MIN(changes->len - first, CHANGES_AT_ONCE), &cause);
    return rn_report(status, cause, error);
}
