#include "server/envoy/plan.h"

#include "util/text/append.h"

static bool check_descriptor(const Rls__Descriptor *descriptor, http_problem *problem)
{
    if (descriptor->n_entries > RATION_MAX_ATTRIBUTES)
        return problem_bad_input(problem, "a descriptor may have at most %d entries",
                                 RATION_MAX_ATTRIBUTES);
    for (size_t i = 0; i < descriptor->n_entries; i++) {
        const Rls__Entry *entry = descriptor->entries[i];
        if (MAX(entry->key.len, entry->value.len) > RATION_MAX_VALUE_SIZE)
            return problem_bad_input(
                problem, "the entry %s is too long; a key or a value may have at most 8 KiB",
                rn_quote(envoy_text(entry->key)).text);
    }
    return true;
}

static bool check_request(const Rls__Request *request, http_problem *problem)
{
    if (!request->domain.len)
        return problem_bad_input(problem, "the domain is empty; give one");
    if (request->domain.len > RATION_MAX_VALUE_SIZE)
        return problem_bad_input(problem, "the domain is too long; it may have at most 8 KiB");
    if (!request->n_descriptors || request->n_descriptors > ENVOY_MAX_DESCRIPTORS)
        return problem_bad_input(problem, "the request has %zu descriptors; give from 1 to %d",
                                 request->n_descriptors, ENVOY_MAX_DESCRIPTORS);
    for (size_t i = 0; i < request->n_descriptors; i++) {
        if (!check_descriptor(request->descriptors[i], problem))
            return false;
    }
    return true;
}

/* Use under one unit means nothing under another, so the unit ends the key. */
static void count_under(envoy_context *context, envoy_slot *slot, const envoy_limit *limit)
{
    GString *texts = context->texts;
    text_append_bytes(texts, &(char){(char)limit->unit}, 1);
    slot->kind = SLOT_COUNTED;
    slot->unit = limit->unit;
    slot->is_quota = limit->quota && !limit->shadow && !context->settings.all_shadow;
    slot->direct = (rn_direct){.counter = limit->counter,
                               .key.size = texts->len - slot->key_at,
                               .limit = envoy_engine_limit(context->settings.service, limit->unit,
                                                           limit->count, limit->burst),
                               .shadow = limit->shadow};
    slot->name_at = texts->len;
    const char *name = limit->name ? limit->name : "";
    text_append_bytes(texts, name, strlen(name) + 1);
}

static bool count_under_own_limit(envoy_context *context, const envoy_domain *domain,
                                  const Rls__Descriptor *descriptor, envoy_slot *slot,
                                  http_problem *problem)
{
    const Rls__Override *own = descriptor->limit;
    if (!own->unit || (unsigned)own->unit >= ENVOY_UNIT_COUNT)
        return problem_bad_input(problem, "a descriptor's limit has no known unit; use SECOND, "
                                          "MINUTE, HOUR, DAY, WEEK, MONTH or YEAR");
    envoy_append_key(domain, descriptor, context->texts);
    count_under(context, slot,
                &(envoy_limit){.unit = own->unit,
                               .count = own->requests_per_unit,
                               .burst = own->requests_per_unit,
                               .counter = domain->overrides});
    return true;
}

static bool match_all(envoy_context *context, const envoy_domain *domain,
                      const Rls__Request *request, http_problem *problem)
{
    for (size_t i = 0; i < request->n_descriptors; i++) {
        const Rls__Descriptor *descriptor = request->descriptors[i];
        envoy_slot *slot = &context->slots[i];
        *slot = (envoy_slot){.kind = SLOT_UNMATCHED, .key_at = context->texts->len};
        const envoy_limit *limit = NULL;
        if (domain && !descriptor->limit)
            limit = envoy_match(domain, descriptor, context->texts);
        else if (domain && !count_under_own_limit(context, domain, descriptor, slot, problem))
            return false;
        context->limits[i] = limit;
        if (limit && limit->unlimited)
            slot->kind = SLOT_UNLIMITED;
        else if (limit)
            count_under(context, slot, limit);
    }
    return true;
}

static void drop_named(envoy_context *context, const char *name)
{
    for (size_t i = 0; i < context->head.descriptor_count; i++) {
        if (context->limits[i] && g_strcmp0(context->limits[i]->name, name) == 0)
            context->slots[i].kind = SLOT_UNMATCHED;
    }
}

static void drop_replaced(envoy_context *context)
{
    for (size_t i = 0; i < context->head.descriptor_count; i++) {
        const envoy_limit *limit = context->limits[i];
        for (guint j = 0; limit && j < limit->replaces->len; j++)
            drop_named(context, limit->replaces->pdata[j]);
    }
}

static ration_text key_of(const envoy_context *context, const envoy_slot *slot)
{
    return (ration_text){context->texts->str + slot->key_at, slot->direct.key.size};
}

static envoy_slot *find_twin(envoy_context *context, const envoy_slot *slot)
{
    for (envoy_slot *other = context->slots; other < slot; other++) {
        if (other->kind == SLOT_COUNTED && other->group == slot->group &&
            other->direct.counter == slot->direct.counter &&
            rn_text_equal(key_of(context, other), key_of(context, slot)))
            return other;
    }
    return NULL;
}

/* The engine takes each key once. Descriptors that bring two limits for a key get the lower. */
static void place(envoy_context *context, envoy_slot *slot, bool is_refund, uint64_t hits)
{
    slot->group = is_refund ? GROUP_REFUND : hits ? GROUP_CHECK : GROUP_PEEK;
    slot->direct.cost = slot->group == GROUP_PEEK ? 1 : hits;
    slot->is_quota &= !is_refund;
    envoy_slot *twin = find_twin(context, slot);
    if (!twin) {
        slot->rule = context->head.rule_counts[slot->group]++;
        return;
    }
    slot->kind = SLOT_MERGED;
    slot->rule = twin->rule;
    twin->direct.cost = MIN(twin->direct.cost + hits, RATION_MAX_COUNT);
    if (slot->direct.limit.count < twin->direct.limit.count)
        twin->direct.limit = slot->direct.limit;
}

/* A quota that is alone denies as any limit does. */
static void shadow_quotas(envoy_context *context)
{
    envoy_slot *end = context->slots + context->head.descriptor_count;
    size_t quota_count = 0;
    for (const envoy_slot *slot = context->slots; slot < end; slot++)
        quota_count += slot->kind == SLOT_COUNTED && slot->is_quota;
    for (envoy_slot *slot = context->slots; slot < end; slot++) {
        slot->is_quota &= quota_count > 1;
        slot->direct.shadow |= slot->is_quota;
    }
}

static void add_group(const envoy_context *context, envoy_group group, request_list *list)
{
    static const ration_op ops[GROUP_COUNT] = {RATION_REFUND, RATION_PEEK, RATION_CHECK};
    request_list_add(list, ops[group]);
    for (size_t i = 0; i < context->head.descriptor_count; i++) {
        const envoy_slot *slot = &context->slots[i];
        if (slot->kind != SLOT_COUNTED || slot->group != group)
            continue;
        rn_direct direct = slot->direct;
        direct.key = key_of(context, slot);
        request_list_add_direct(list, &direct);
    }
}

static bool plan_by_config(envoy_context *context, const envoy_domain *domain,
                           const Rls__Request *request, request_list *list, http_problem *problem)
{
    if (!match_all(context, domain, request, problem))
        return false;
    drop_replaced(context);
    for (size_t i = 0; i < request->n_descriptors; i++) {
        const Rls__Descriptor *descriptor = request->descriptors[i];
        if (context->slots[i].kind == SLOT_COUNTED)
            place(context, &context->slots[i], descriptor->is_negative_hits,
                  envoy_hits(request, descriptor));
    }
    shadow_quotas(context);
    for (envoy_group group = 0; group < GROUP_COUNT; group++) {
        if (context->head.rule_counts[group])
            add_group(context, group, list);
    }
    return true;
}

static ration_text write_plan(envoy_context *context)
{
    GString *plan = g_string_truncate(context->plan, 0);
    text_append_bytes(plan, &context->head, sizeof context->head);
    if (!context->head.is_native)
        text_append_bytes(plan, context->slots,
                          context->head.descriptor_count * sizeof(envoy_slot));
    text_append_bytes(plan, context->texts->str, context->texts->len);
    return text_of_buffer(plan);
}

bool envoy_plan(envoy_context *context, const Rls__Request *request, request_list *list,
                ration_text *plan, http_problem *problem)
{
    if (!check_request(request, problem))
        return false;
    const envoy_config *config = envoy_context_config(context);
    const envoy_domain *domain =
        config ? envoy_config_domain(config, envoy_text(request->domain)) : NULL;
    context->head = (envoy_plan_head){.descriptor_count = request->n_descriptors,
                                      .is_native = !domain && context->settings.has_policy};
    g_string_truncate(context->texts, 0);
    size_t count_before = request_list_count(list);
    if (context->head.is_native ? !envoy_plan_native(&context->settings, request, list, problem)
                                : !plan_by_config(context, domain, request, list, problem)) {
        request_list_truncate(list, count_before);
        return false;
    }
    *plan = write_plan(context);
    return true;
}
