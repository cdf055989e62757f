#include "engine/ledgers.h"

static ration_status renew_page(const rn_ledger_rule *rule, char **cursor, char **cause)
{
    g_autoptr(GPtrArray) ledgers = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(rn_ledger_change));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    rn_ledger_query query = {.cursor = g_strdup(*cursor)};
    ration_status status = rn_ledgers_read(rule, &query, ledgers, cause);
    int64_t keep_us = rn_ledger_terms_of(rule->rule, rule->counter).keep_us;
    for (guint i = 0; i < ledgers->len; i++) {
        const rn_ledger *ledger = ledgers->pdata[i];
        ration_text label = rn_ledger_label_mask(rule->rule, rn_ledger_label(ledger), texts);
        if (ledger->keep_us < keep_us || !rn_text_equal(label, rn_ledger_label(ledger)))
            g_array_append_val(
                changes, ((rn_ledger_change){RN_LEDGER_RENEW, ledger->digest, .label = label}));
    }
    if (status == RATION_OK && changes->len)
        status = rn_ledgers_change(rule, (const void *)changes->data, changes->len, cause);
    g_free(status == RATION_OK ? *cursor : query.cursor);
    *cursor = status == RATION_OK ? query.cursor : *cursor;
    return status;
}

ration_status ration_engine_renew_usage(ration_engine *engine, bool *has_more, char **error)
{
    if (!engine || !has_more)
        return rn_report(RATION_ERROR_ARGUMENT, NULL, error);
    if (rn_engine_is_inherited(engine))
        return rn_report(RATION_ERROR_FORK, NULL, error);
    rn_renewal *place = &engine->renewal;
    rn_generation *generation = rn_engine_enter(engine);
    if (place->generation_number != generation->number) {
        g_free(place->cursor);
        *place = (rn_renewal){.generation_number = generation->number};
    }
    const ration_policy *policy = generation->policy;
    while (place->rule_index < policy->rule_count &&
           !rn_has_ledger(&policy->rules[place->rule_index]))
        place->rule_index++;
    *has_more = place->rule_index < policy->rule_count;
    ration_status status = RATION_OK;
    char *cause = NULL;
    if (*has_more) {
        g_auto(rn_ledger_rule) rule =
            rn_ledger_rule_find(engine, policy->rules[place->rule_index].name, 0);
        if (rule.generation == generation)
            status = renew_page(&rule, &place->cursor, &cause);
        place->rule_index += status == RATION_OK && !place->cursor;
    }
    rn_engine_leave(generation);
    return rn_report(status, cause, error);
}
