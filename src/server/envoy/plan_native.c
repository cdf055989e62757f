/* A domain that the config does not have is one request to the policy. */
#include "server/envoy/plan.h"

typedef struct attribute_set {
    ration_attribute items[RATION_MAX_ATTRIBUTES];
    size_t count;
} attribute_set;

/* Descriptors often share entries, as in [user] and [user, path]. */
static bool add_entry(attribute_set *set, const Rls__Entry *entry, request_problem *problem)
{
    ration_attribute attribute = {envoy_text(entry->key), envoy_text(entry->value)};
    for (const ration_attribute *known = set->items; known < set->items + set->count; known++) {
        if (rn_text_equal(known->name, attribute.name))
            return rn_text_equal(known->value, attribute.value) ||
                   problem_bad_input(problem,
                                     "the attribute %s has two values; give each entry of the "
                                     "request a key of its own",
                                     rn_quote(attribute.name).text);
    }
    if (set->count == RATION_MAX_ATTRIBUTES)
        return problem_bad_input(problem,
                                 "a request may have at most %d attributes, its domain included",
                                 RATION_MAX_ATTRIBUTES);
    set->items[set->count++] = attribute;
    return true;
}

static bool add_attributes(const Rls__Request *request, request_list *list,
                           request_problem *problem)
{
    attribute_set set;
    set.items[0] = (ration_attribute){ration_text_of("domain"), envoy_text(request->domain)};
    set.count = 1;
    for (size_t i = 0; i < request->n_descriptors; i++) {
        for (size_t j = 0; j < request->descriptors[i]->n_entries; j++) {
            if (!add_entry(&set, request->descriptors[i]->entries[j], problem))
                return false;
        }
    }
    for (size_t i = 0; i < set.count; i++)
        request_list_add_attribute(list, set.items[i].name, set.items[i].value);
    return true;
}

bool envoy_plan_native(const envoy_settings *settings, const Rls__Request *request,
                       request_list *list, request_problem *problem)
{
    uint64_t hits = 0;
    size_t refund_count = 0;
    bool overdraws = false;
    for (size_t i = 0; i < request->n_descriptors; i++) {
        hits = MAX(hits, envoy_hits(request, request->descriptors[i]));
        refund_count += request->descriptors[i]->is_negative_hits != 0;
        overdraws |= envoy_may_be_spent(request->descriptors[i]);
    }
    if (refund_count && refund_count < request->n_descriptors)
        return problem_bad_input(problem, "the policy takes a request as a whole; set "
                                          "is_negative_hits in every descriptor or in none");
    if (refund_count && !settings->is_loopback && !settings->token)
        return problem_set(problem, STATUS_FORBIDDEN,
                           "off loopback, the policy takes a refund only with a token; start the "
                           "server with --token");

    ration_op op = refund_count ? RATION_REFUND : hits ? RATION_CHECK : RATION_PEEK;
    ration_request *added = request_list_add(list, op);
    added->cost = hits;
    added->exact_cost = op != RATION_PEEK;
    if (overdraws)
        request_list_set_overdraft(list, (ration_overdraft){.all = true}, 0);
    return add_attributes(request, list, problem);
}
