#include "server/envoy/plan.h"

#include "util/text/append.h"

static bool check_descriptor(const Rls__Descriptor *descriptor, request_problem *problem)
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

static bool check_request(const Rls__Request *request, request_problem *problem)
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
static void count_under(envoy_context *context, envoy_item *item, const envoy_limit *limit)
{
    GString *texts = context->texts;
    text_append_bytes(texts, &(char){(char)limit->unit}, 1);
    item->kind = ITEM_COUNTED;
    item->unit = limit->unit;
    bool follows_calendar = rn_follows_calendar(limit->algorithm);
    item->direct = (ration_direct_limit){
        .counter = limit->counter,
        .key.size = texts->len - item->key_at,
        .count = limit->count,
        .burst = limit->count ? limit->burst : 0,
        .period_us = envoy_units[limit->unit].period_us,
        .calendar =
            follows_calendar ? envoy_calendar(context->settings.service, limit->unit) : NULL,
        .exact_cost = true,
        .shadow = limit->shadow,
        .any_of = limit->quota};
    item->name_at = texts->len;
    const char *name = limit->name ? limit->name : "";
    text_append_bytes(texts, name, strlen(name) + 1);
}

static bool count_under_own_limit(envoy_context *context, const envoy_domain *domain,
                                  const Rls__Descriptor *descriptor, envoy_item *item,
                                  request_problem *problem)
{
    const Rls__Override *own = descriptor->limit;
    if (!own->unit || (unsigned)own->unit >= ENVOY_UNIT_COUNT)
        return problem_bad_input(problem, "a descriptor's limit has no known unit; use SECOND, "
                                          "MINUTE, HOUR, DAY, WEEK, MONTH or YEAR");
    envoy_append_key(domain, descriptor, context->texts);
    count_under(context, item,
                &(envoy_limit){.unit = own->unit,
                               .count = own->requests_per_unit,
                               .algorithm = RATION_FIXED_WINDOW,
                               .counter = domain->own_limits});
    return true;
}

static bool match_all(envoy_context *context, const envoy_domain *domain,
                      const Rls__Request *request, request_problem *problem)
{
    for (size_t i = 0; i < request->n_descriptors; i++) {
        const Rls__Descriptor *descriptor = request->descriptors[i];
        envoy_item *item = &context->items[i];
        *item = (envoy_item){.kind = ITEM_UNMATCHED, .key_at = context->texts->len};
        const envoy_limit *limit = NULL;
        if (domain && !descriptor->limit)
            limit = envoy_match(domain, descriptor, context->texts);
        else if (domain && !count_under_own_limit(context, domain, descriptor, item, problem))
            return false;
        context->limits[i] = limit;
        if (limit && limit->unlimited)
            item->kind = ITEM_UNLIMITED;
        else if (limit)
            count_under(context, item, limit);
    }
    return true;
}

static void drop_named(envoy_context *context, const char *name)
{
    for (size_t i = 0; i < context->head.descriptor_count; i++) {
        if (context->limits[i] && g_strcmp0(context->limits[i]->name, name) == 0)
            context->items[i].kind = ITEM_UNMATCHED;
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

static ration_text key_of(const envoy_context *context, const envoy_item *item)
{
    return (ration_text){context->texts->str + item->key_at, item->direct.key.size};
}

static envoy_item *find_twin(envoy_context *context, const envoy_item *item)
{
    for (envoy_item *other = context->items; other < item; other++) {
        if (other->kind == ITEM_COUNTED && other->group == item->group &&
            other->direct.counter == item->direct.counter &&
            rn_text_equal(key_of(context, other), key_of(context, item)))
            return other;
    }
    return NULL;
}

/* The engine takes each key once. Descriptors that bring two limits for a key get the lower. No
 * hits ask whether there is room for one, which any other hits on that key ask too. */
static void place(envoy_context *context, envoy_item *item, bool is_refund, uint64_t hits)
{
    item->group = is_refund ? GROUP_REFUND : GROUP_CHECK;
    item->direct.peeks = !is_refund && hits == 0;
    item->direct.cost = hits;
    envoy_item *twin = find_twin(context, item);
    if (!twin) {
        item->rule = context->head.rule_counts[item->group]++;
        return;
    }
    item->kind = ITEM_MERGED;
    item->rule = twin->rule;
    twin->overdraws |= item->overdraws;
    twin->direct.peeks &= item->direct.peeks;
    twin->direct.cost = MIN(twin->direct.cost + hits, RATION_MAX_COUNT);
    if (item->direct.count < twin->direct.count) {
        twin->direct.count = item->direct.count;
        twin->direct.burst = item->direct.burst;
    }
}

static void add_group(const envoy_context *context, envoy_group group, request_list *list)
{
    ration_request *request =
        request_list_add(list, group == GROUP_REFUND ? RATION_REFUND : RATION_PEEK);
    bool overdraws[ENVOY_MAX_DESCRIPTORS];
    bool has_overdraft = false;
    for (size_t i = 0; i < context->head.descriptor_count; i++) {
        const envoy_item *item = &context->items[i];
        if (item->kind != ITEM_COUNTED || item->group != group)
            continue;
        ration_direct_limit direct = item->direct;
        direct.key = key_of(context, item);
        direct.cost += direct.peeks;
        if (group == GROUP_CHECK && !direct.peeks)
            request->op = RATION_CHECK;
        request_list_add_direct(list, &direct);
        has_overdraft |= overdraws[item->rule] = item->overdraws;
    }
    if (has_overdraft)
        request_list_set_overdraft(list, (ration_overdraft){.limits = overdraws},
                                   context->head.rule_counts[group]);
}

static bool plan_by_config(envoy_context *context, const envoy_domain *domain,
                           const Rls__Request *request, request_list *list,
                           request_problem *problem)
{
    if (!match_all(context, domain, request, problem))
        return false;
    drop_replaced(context);
    for (size_t i = 0; i < request->n_descriptors; i++) {
        const Rls__Descriptor *descriptor = request->descriptors[i];
        context->items[i].overdraws = envoy_may_be_spent(descriptor);
        if (context->items[i].kind == ITEM_COUNTED)
            place(context, &context->items[i], descriptor->is_negative_hits,
                  envoy_hits(request, descriptor));
    }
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
        text_append_bytes(plan, context->items,
                          context->head.descriptor_count * sizeof(envoy_item));
    text_append_bytes(plan, context->texts->str, context->texts->len);
    return text_of_buffer(plan);
}

bool envoy_plan(envoy_context *context, const Rls__Request *request, request_list *list,
                ration_text *plan, request_problem *problem)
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
