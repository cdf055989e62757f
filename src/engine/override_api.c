/* The functions of ration/overrides.h. */
#include "engine/engine.h"
#include "engine/overrides/label.h"
#include "engine/overrides/network.h"
#include "engine/overrides/order.h"

#include <inttypes.h>

typedef struct shown_override {
    ration_override shown; /* first, as callers hand back this pointer */
    rn_override_id_text id;
    rn_override *source;
} shown_override;

/* One call that names a key. */
typedef struct override_call {
    ration_engine *engine;
    ration_policy *policy;
    int64_t now_us;
    rn_named_key key;
    rn_override *override;
    char *cause;
} override_call;

static bool holds_for_direct(ration_engine *engine, const rn_override *override, int64_t now_us)
{
    rn_direct_name direct =
        rn_direct_names_find(&engine->overrides.direct_names, override->id.scope);
    rn_override_effect effect = override->effect;
    int64_t period_us = 0;
    g_autofree char *mistake =
        direct.name ? rn_direct_name_check(&direct, NULL, 0, &period_us) : NULL;
    return direct.name && !mistake && rn_override_applies(&effect, RN_ANY_PERIOD, now_us) &&
           (!period_us || rn_override_convert(&effect, period_us));
}

/* Takes over `source`. */
static ration_override *show(ration_engine *engine, rn_override *source,
                             const ration_policy *policy, int64_t now_us)
{
    const rn_override_effect *effect = &source->effect;
    const char *name = rn_override_text_of(source, RN_TEXT_RULE);
    const rn_rule *rule = rn_override_rule(policy, name, source->id.scope);
    bool is_direct = !rule && source->id.scope == rn_direct_scope(name);
    unsigned slot;
    bool is_network = rule ? source->id.scope != rn_override_scope(rule)
                           : !is_direct && rn_network_slot_of(&source->id, &slot);
    bool suits_rule = rule && (!is_network || rn_network_suits(rule, &source->id));
    bool has_limit = effect->kind == RATION_OVERRIDE_LIMIT;
    shown_override *self = g_new(shown_override, 1);
    self->id = rn_override_id_write(&source->id);
    self->source = source;
    self->shown = (ration_override){
        .id = self->id.text,
        .rule = name,
        .key =
            rn_safe_label(policy, name, source->id.scope, rn_override_text_of(source, RN_TEXT_KEY)),
        .kind = effect->kind,
        .in_force =
            is_direct ? holds_for_direct(engine, source, now_us)
                      : suits_rule && rn_override_applies(effect, rn_override_period(rule), now_us),
        .limit = has_limit ? rn_override_text_of(source, RN_TEXT_LIMIT) : NULL,
        .burst = is_direct || (rule && rn_is_bucket(rule->algorithm)) ? effect->burst : 0,
        .created_us = effect->created_us,
        .expires_us = effect->expires_us,
        .note = rn_override_text_of(source, RN_TEXT_NOTE),
        .is_direct = is_direct,
        .is_network = is_network};
    return &self->shown;
}

static ration_status begin(override_call *call, ration_engine *engine,
                           const ration_override_key *key)
{
    *call = (override_call){.engine = engine};
    if (!engine || !rn_order_key_is_sound(key))
        return RATION_ERROR_ARGUMENT;
    if (rn_engine_is_inherited(engine))
        return RATION_ERROR_FORK;
    call->policy = ration_engine_policy(engine);
    call->now_us = rn_engine_now_us(engine);
    call->cause = rn_order_read_key(call->policy, &engine->overrides.direct_names, key, &call->key);
    return call->cause ? RATION_ERROR_REQUEST : RATION_OK;
}

static ration_status end(override_call *call, ration_status status, ration_override **result,
                         char **error)
{
    if (result)
        *result = status == RATION_OK ? show(call->engine, g_steal_pointer(&call->override),
                                             call->policy, call->now_us)
                                      : NULL;
    g_free(call->override);
    rn_named_key_clear(&call->key);
    ration_policy_free(call->policy);
    return rn_report(status, call->cause, error);
}

static char *known_label(ration_engine *engine, const override_call *call)
{
    g_autofree rn_override *old =
        rn_override_copy(&engine->overrides.index, &call->key.id, call->now_us);
    bool has_key = !call->key.rule || call->key.rule->key_count;
    return g_strdup(old ? rn_override_text_of(old, RN_TEXT_KEY) : has_key ? RN_NO_LABEL : "");
}

static ration_status set(override_call *call, ration_engine *engine,
                         const ration_override_terms *terms)
{
    static const ration_override_terms zero;
    if (!terms || !ration_override_kind_name(terms->kind) ||
        memcmp(terms->reserved, zero.reserved, sizeof zero.reserved) != 0)
        return RATION_ERROR_ARGUMENT;
    if (!call->key.label)
        call->key.label = known_label(engine, call);
    call->cause = rn_order_read_terms(&call->key, terms, call->now_us, &call->override);
    if (call->cause || terms->only_checks)
        return call->cause ? RATION_ERROR_REQUEST : RATION_OK;
    return rn_overrides_put(&engine->overrides, call->override, call->now_us, &call->cause);
}

ration_status ration_engine_set_override(ration_engine *engine, const ration_override_key *key,
                                         const ration_override_terms *terms,
                                         ration_override **result, char **error)
{
    override_call call;
    ration_status status = begin(&call, engine, key);
    return end(&call, status == RATION_OK ? set(&call, engine, terms) : status, result, error);
}

ration_status ration_engine_get_override(ration_engine *engine, const ration_override_key *key,
                                         ration_override **result, char **error)
{
    override_call call;
    ration_status status = begin(&call, engine, key);
    if (status == RATION_OK) {
        call.override = rn_override_copy(&engine->overrides.index, &call.key.id, call.now_us);
        status = call.override ? RATION_OK : RATION_ERROR_NOT_FOUND;
    }
    return end(&call, status, result, error);
}

ration_status ration_engine_remove_override(ration_engine *engine, const ration_override_key *key,
                                            ration_override **result, char **error)
{
    override_call call;
    ration_status status = begin(&call, engine, key);
    if (status == RATION_OK)
        status = rn_overrides_remove(&engine->overrides, &call.key.id, call.now_us, &call.override,
                                     &call.cause);
    status = end(&call, status, result, error);
    if (result && *result)
        (*result)->in_force = false;
    return status;
}

/* A cursor is the last override's time of creation, a dash and its id. */
static bool read_cursor(const char *cursor, rn_override *last)
{
    char *rest;
    last->effect.created_us = g_ascii_strtoll(cursor, &rest, 10);
    return *rest == '-' && rn_override_id_read(ration_text_of(rest + 1), &last->id);
}

ration_status ration_engine_list_overrides(ration_engine *engine, const char *cursor, size_t limit,
                                           ration_override_page **page, char **error)
{
    rn_override last = {0};
    if (page)
        *page = NULL;
    if (!engine || !page)
        return rn_report(RATION_ERROR_ARGUMENT, NULL, error);
    if (rn_engine_is_inherited(engine))
        return rn_report(RATION_ERROR_FORK, NULL, error);
    if (cursor && !read_cursor(cursor, &last))
        return rn_report(RATION_ERROR_REQUEST,
                         g_strdup("that is no cursor; give the \"next\" of the page before"),
                         error);
    limit = limit ? MIN(limit, RATION_MAX_OVERRIDE_PAGE) : RATION_MAX_OVERRIDE_PAGE;
    int64_t now_us = rn_engine_now_us(engine);
    rn_override_index *index = &engine->overrides.index;
    g_autoptr(GPtrArray) found = rn_override_list(index, cursor ? &last : NULL, limit + 1, now_us);

    size_t count = MIN(found->len, limit);
    const ration_override **shown = g_new(const ration_override *, count);
    ration_policy *policy = ration_engine_policy(engine);
    for (size_t i = 0; i < count; i++)
        shown[i] = show(engine, g_steal_pointer(&found->pdata[i]), policy, now_us);
    ration_policy_free(policy);
    *page = g_new(ration_override_page, 1);
    **page = (ration_override_page){shown, count, rn_override_count(index, now_us), NULL, now_us};
    if (found->len > limit)
        (*page)->next =
            g_strdup_printf("%" PRId64 "-%s", shown[count - 1]->created_us, shown[count - 1]->id);
    return rn_report(RATION_OK, NULL, error);
}

void ration_override_free(ration_override *result)
{
    if (result)
        g_free(((shown_override *)result)->source);
    g_free(result);
}

void ration_override_page_free(ration_override_page *page)
{
    if (!page)
        return;
    for (size_t i = 0; i < page->count; i++)
        ration_override_free((ration_override *)page->overrides[i]);
    g_free((void *)page->overrides);
    g_free((char *)page->next);
    g_free(page);
}
