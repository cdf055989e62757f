/* The functions of ration/explain.h. The figures come from a real peek. */
#include "engine/decision.h"
#include "engine/explain/attributes.h"
#include "engine/explain/reasons.h"
#include "engine/explain/standing.h"
#include "engine/overrides/reach.h"
#include "engine/reason.h"
#include "engine/terms.h"
#include "policy/key_text.h"
#include "util/quantity/calendar.h"

typedef struct inquiry {
    ration_explanation shown; /* first, as callers hand back this pointer */
    rn_decision *peek;
    GPtrArray *findings, *attributes;
    GStringChunk *texts;
} inquiry;

const char *ration_finding_kind_name(ration_finding_kind kind)
{
    static const char *const names[] = {"unmatched", "unlimited", "exempt", "allows", "denies"};
    return (size_t)kind < G_N_ELEMENTS(names) ? names[kind] : NULL;
}

static void free_finding(void *data)
{
    ration_finding *found = data;
    if (!found)
        return;
    g_strfreev((char **)found->why);
    g_free((char *)found->limit);
    ration_override_free((ration_override *)found->override);
    g_free(found);
}

static ration_finding *add_finding(inquiry *self, const char *name, ration_algorithm algorithm,
                                   bool shadow)
{
    ration_finding *found = g_new(ration_finding, 1);
    *found = (ration_finding){
        .name = name, .algorithm = algorithm, .shadow = shadow || self->peek->engine->shadow};
    g_ptr_array_add(self->findings, found);
    return found;
}

static bool has_override(const ration_finding *found, ration_override_kind kind)
{
    return found->override && found->override->kind == kind;
}

static void name_key(inquiry *self, ration_finding *found, const char *label, rn_override_id id)
{
    found->key = g_string_chunk_insert(self->texts, label);
    found->key_id = g_string_chunk_insert(self->texts, rn_override_id_write(&id).text);
}

/* In force or not. */
static ration_override *get_override(const inquiry *self, const char *name, rn_override_id id)
{
    rn_override_id_text text = rn_override_id_write(&id);
    ration_override *override;
    ration_engine_get_override(self->peek->engine, &(ration_override_key){name, .id = text.text},
                               &override, NULL);
    return override;
}

static void add_rule_key(inquiry *self, ration_finding *found, const rn_rule *rule, ration_text key)
{
    g_autoptr(GString) label = g_string_new(NULL);
    g_autofree char *futility = rn_reach_of_key(rule, key);
    found->key_is_whole = rn_key_append_text(label, rule, key) && !futility;
    rn_override_id id = {rn_override_scope(rule), rn_digest_of(key)};
    name_key(self, found, label->str, id);
    if (rn_override_find(&self->peek->engine->overrides.index, rule, id.scope, key,
                         self->peek->now_us, &id, &(rn_override_effect){0}))
        found->override = get_override(self, rule->name, id);
}

static void note_use(const inquiry *self, ration_finding *found, const rn_item *item)
{
    const ration_rule_decision *answer = found->decision = &item->answer;
    found->kind = answer->allowed ? RATION_FINDING_ALLOWS : RATION_FINDING_DENIES;
    found->cost = item->claim.cost;
    found->fell_back = item->fell_back;
    found->size = rn_is_bucket(answer->algorithm) ? answer->burst : answer->limit;
    bool knows_use = !rn_reasons[answer->reason].hides_use && !item->claim.answer.uncounted;
    found->used = knows_use ? (int64_t)answer->used : -1;
    int64_t now_us = self->peek->now_us + ration_engine_skew_ns(self->peek->engine) / 1000;
    if (rn_follows_calendar(answer->algorithm) && item->claim.limit.period)
        found->window_end_us = rn_window_at(&item->claim.limit, now_us).end;
}

static char *limit_in_force(const ration_finding *found, const rn_rule *rule, const rn_tier *tier)
{
    rn_tier terms = tier ? *tier : *rn_own_terms(rule);
    if (found->decision) {
        terms.limit.count = found->decision->limit;
        terms.limit.period = found->decision->period_us;
        terms.unlimited &= has_override(found, RATION_OVERRIDE_BAN);
    }
    terms.unlimited |= found->kind == RATION_FINDING_UNLIMITED;
    return rn_limit_text(rule, &terms);
}

/* `tier`, `key` and `item` may be NULL. */
static void add_rule(inquiry *self, const rn_rule *rule, const rn_tier *tier,
                     const ration_text *key, const rn_item *item, rn_values *values)
{
    ration_finding *found = add_finding(self, rule->name, rule->algorithm, rule->shadow);
    if (key)
        add_rule_key(self, found, rule, *key);
    if (item)
        note_use(self, found, item);
    else if (tier)
        found->kind = has_override(found, RATION_OVERRIDE_EXEMPT) ? RATION_FINDING_EXEMPT
                                                                  : RATION_FINDING_UNLIMITED;
    found->tier = tier && tier->match ? (size_t)(tier - rule->tiers) + 1 : 0;
    found->limit = limit_in_force(found, rule, tier);
    GPtrArray *why = g_ptr_array_new();
    rn_reasons_add(why, rule, tier, values);
    if (item)
        rn_standing_add(why, self->peek, item, values);
    g_ptr_array_add(why, NULL);
    found->why = (const char **)g_ptr_array_free(why, FALSE);
}

/* The selection and the items are both in policy order, so each is gone through once. */
static void explain_policy(inquiry *self, const ration_request *request)
{
    const rn_decision *peek = self->peek;
    const ration_policy *policy = peek->generation->policy;
    rn_selection *matching = rn_selection_new(), *named = rn_selection_new();
    matching->keeps_unlimited = matching->takes_derived = true;
    rn_select(policy, request, matching);
    rn_values values = {.takes_derived = true};
    rn_values_begin(&values, policy, request);
    rn_explain_attributes(self->attributes, self->texts, policy, &values);

    size_t selected = 0, counted = 0;
    for (size_t i = 0; i < policy->rule_count; i++) {
        const rn_rule *rule = &policy->rules[i];
        const rn_tier *tier = NULL;
        const ration_text *key = NULL;
        if (selected < matching->count && matching->items[selected].rule == rule) {
            tier = matching->items[selected].tier;
            key = &matching->items[selected++].key;
        } else if (rn_select_key(policy, rule, request, named)) {
            key = &named->items[0].key;
        }
        bool has_item = counted < peek->item_count && peek->items[counted].rule == rule;
        add_rule(self, rule, tier, key, has_item ? &peek->items[counted++] : NULL, &values);
    }
    rn_values_clear(&values);
    rn_selection_free(matching);
    rn_selection_free(named);
}

static char *direct_limit_text(const ration_direct_limit *limit, uint64_t count)
{
    rn_rate rate = {limit->unlimited, count, limit->period_us,
                    rn_calendar_unit_of(limit->calendar)};
    return rn_rate_text(&rate, limit->counter->stored.algorithm->id);
}

static void add_direct(inquiry *self, const ration_direct_limit *limit, const rn_item *item)
{
    const ration_policy *policy = self->peek->generation->policy;
    ration_finding *found =
        add_finding(self, item->answer.name, item->answer.algorithm, limit->shadow);
    ration_attribute parts[RATION_MAX_KEY_PARTS];
    g_autoptr(GString) label = g_string_new(NULL);
    found->key_is_whole =
        rn_parts_append_text(label, policy, parts, rn_read_direct_key(&item->claim, parts)) &&
        !rn_policy_find_rule(policy, ration_text_of(found->name));
    name_key(self, found, label->str, rn_item_key_id(item));
    ration_override *override = get_override(self, found->name, rn_item_key_id(item));
    if ((found->override = override))
        override->in_force = rn_terms_find_direct(self->peek, item, &(rn_override_effect){0});

    if (has_override(found, RATION_OVERRIDE_EXEMPT))
        found->kind = RATION_FINDING_EXEMPT;
    else if (limit->unlimited && !item->is_banned)
        found->kind = RATION_FINDING_UNLIMITED;
    else
        note_use(self, found, item);
    found->limit = direct_limit_text(limit, item->answer.limit);

    char **why = g_new0(char *, 4);
    found->why = (const char **)why;
    g_autofree char *brought = direct_limit_text(limit, limit->count);
    *why++ = g_strconcat("the request comes with the limit ", brought, NULL);
    if (item->claim.options.any_of)
        *why++ = g_strdup("it is one of several limits that deny only if all of them do");
    if (override && !override->in_force)
        *why =
            g_strdup("the override is not in force, as it comes to no whole count in that period");
}

static inquiry *begin(ration_engine *engine)
{
    inquiry *self = g_new0(inquiry, 1);
    self->shown.decision = ration_decision_new(engine);
    self->peek = rn_decision_of(self->shown.decision);
    self->peek->selection->takes_derived = true;
    self->findings = g_ptr_array_new_with_free_func(free_finding);
    self->attributes = g_ptr_array_new_with_free_func(g_free);
    self->texts = g_string_chunk_new(1024);
    return self;
}

/* Hands the inquiry over, or frees it after a failure. */
static ration_status end(inquiry *self, ration_status status, ration_explanation **explanation,
                         char **error)
{
    ration_decision *peek = self->shown.decision;
    if (error)
        *error = status == RATION_OK
                     ? NULL
                     : g_strdup(peek->status == status ? ration_decision_message(peek)
                                                       : ration_status_text(status));
    g_ptr_array_add(self->findings, NULL);
    g_ptr_array_add(self->attributes, NULL);
    self->shown.now_us = self->peek->now_us;
    self->shown.findings = (void *)self->findings->pdata;
    self->shown.attributes = (void *)self->attributes->pdata;
    if (explanation)
        *explanation = status == RATION_OK ? &self->shown : NULL;
    if (!explanation || status != RATION_OK)
        ration_explanation_free(&self->shown);
    return status;
}

ration_status ration_engine_explain(ration_engine *engine, const ration_request *request,
                                    ration_explanation **explanation, char **error)
{
    inquiry *self = begin(engine);
    if (!request || !explanation)
        return end(self, RATION_ERROR_ARGUMENT, explanation, error);
    ration_request peek = *request;
    peek.op = RATION_PEEK;
    ration_status status = ration_engine_decide(engine, &peek, self->shown.decision);
    if (status == RATION_OK)
        explain_policy(self, &peek);
    return end(self, status, explanation, error);
}

ration_status ration_engine_explain_direct(ration_engine *engine, const ration_direct *direct,
                                           ration_explanation **explanation, char **error)
{
    inquiry *self = begin(engine);
    if (!engine || !direct || !explanation)
        return end(self, RATION_ERROR_ARGUMENT, explanation, error);
    if (rn_engine_is_inherited(engine))
        return end(self, RATION_ERROR_FORK, explanation, error);
    if (direct->count) {
        ration_engine_submit_direct(engine, &(ration_request){.op = RATION_PEEK}, direct,
                                    &self->shown.decision, 1, NULL, NULL);
    } else { /* to submit none would be to ask the policy */
        self->peek->now_us = rn_engine_now_us(engine);
        self->peek->answer = (ration_decision){.allowed = true, .remaining = RATION_UNLIMITED};
    }
    for (size_t i = 0; i < self->peek->answer.rule_count; i++)
        add_direct(self, &direct->limits[i], &self->peek->items[i]);
    return end(self, self->peek->answer.status, explanation, error);
}

void ration_explanation_free(ration_explanation *explanation)
{
    inquiry *self = (inquiry *)explanation;
    if (!self)
        return;
    g_ptr_array_unref(self->findings);
    g_ptr_array_unref(self->attributes);
    g_string_chunk_free(self->texts);
    ration_decision_free(explanation->decision);
    g_free(self);
}
