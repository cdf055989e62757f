/* The figures come from a real peek, which goes straight to the engine so that no monitor sees it.
 */
#include "server/admin/explain.h"

#include "policy/key_text.h"
#include "server/admin/attributes_json.h"
#include "server/admin/denials_json.h"
#include "server/admin/overrides_api.h"
#include "server/admin/reasons.h"
#include "server/request/answer_json.h"
#include "server/request/input.h"

#define MOST_DENIALS 10

typedef struct inquiry {
    const rn_decision *peek;
    const ration_policy *policy; /* that the peek was made under */
    const ration_request *request;
    rn_values *values;
    rn_selection *matching; /* those in unlimited tiers too */
    rn_selection *named;    /* for the key of a rule that does not match */
    GPtrArray *denied_keys;
} inquiry;

/* What is known of one rule. Any but the first may be NULL. */
typedef struct finding {
    const rn_rule *rule;
    const rn_tier *tier;
    const ration_text *key;
    const rn_item *part;
    ration_override *override;
} finding;

static const char *status_of(const finding *found)
{
    if (found->part)
        return found->part->answer.allowed ? "allows" : "denies";
    if (!found->tier)
        return "unmatched";
    return found->override && found->override->kind == RATION_OVERRIDE_EXEMPT ? "exempt"
                                                                              : "unlimited";
}

static json_t *limit_json(const finding *found)
{
    rn_tier terms = found->tier ? *found->tier : *rn_own_terms(found->rule);
    if (found->part) {
        terms.limit.count = found->part->answer.limit;
        terms.unlimited &= found->override && found->override->kind == RATION_OVERRIDE_BAN;
        terms.limit.period = found->rule->period_us;
    }
    return admin_take_text(rn_limit_text(found->rule, &terms));
}

static json_t *use_json(const rn_item *part)
{
    const ration_rule_decision *answer = &part->answer;
    uint64_t size = rn_is_bucket(answer->algorithm) ? answer->burst : answer->limit;
    uint64_t remaining = (uint64_t)answer->remaining;
    bool knows_use = answer->reason <= RATION_REASON_LIMIT && !part->claim.answer.uncounted;
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:s?}", "size", admin_count(size), "used",
                     knows_use ? admin_count(size - MIN(remaining, size)) : json_null(),
                     "remaining", admin_count(remaining), "cost", admin_count(part->claim.cost),
                     "retry_after", admin_wait(answer->retry_after_us), "reset_after",
                     admin_wait(answer->reset_after_us), "reason",
                     ration_reason_name(answer->reason));
}

static void add_key(json_t *object, const inquiry *self, const finding *found)
{
    rn_override_id id = {rn_override_scope(found->rule), rn_digest_of(*found->key)};
    g_autoptr(GString) label = g_string_new(NULL);
    rn_key_append_text(label, found->rule, *found->key);
    json_object_set_new(object, "key", json_string(label->str));
    json_object_set_new(object, "key_id", json_string(rn_override_id_write(&id).text));
    json_object_set_new(object, "denials",
                        recent_denials_json(self->denied_keys, &id, MOST_DENIALS));
    if (found->override)
        json_object_set_new(object, "override", override_json(found->override));
}

static json_t *rule_json(inquiry *self, const finding *found)
{
    const rn_rule *rule = found->rule;
    bool is_in_tier = found->tier && found->tier->match;
    json_t *object =
        json_pack("{s:s, s:s, s:b, s:s, s:o, s:o, s:o, s:o, s:n, s:n, s:n, s:[]}", "name",
                  rule->name, "algorithm", ration_algorithm_name(rule->algorithm), "shadow",
                  rule->shadow || self->peek->engine->shadow, "status", status_of(found), "why",
                  reasons_json(rule, found->tier, self->values), "tier",
                  is_in_tier ? json_integer(found->tier - rule->tiers + 1) : json_null(), "limit",
                  limit_json(found), "use", found->part ? use_json(found->part) : json_null(),
                  "key", "key_id", "override", "denials");
    if (found->key)
        add_key(object, self, found);
    return object;
}

static ration_override *override_in_force(ration_engine *engine, const rn_rule *rule,
                                          ration_text key)
{
    rn_override_id_text id =
        rn_override_id_write(&(rn_override_id){rn_override_scope(rule), rn_digest_of(key)});
    ration_override *found;
    ration_engine_get_override(engine, &(ration_override_key){.rule = rule->name, .id = id.text},
                               &found, NULL);
    if (found && !found->in_force)
        g_clear_pointer(&found, ration_override_free);
    return found;
}

/* The selection and the parts are both in policy order, so each is gone through once. */
static json_t *rules_json(inquiry *self)
{
    json_t *list = json_array();
    const rn_decision *peek = self->peek;
    size_t item = 0, part = 0;
    for (size_t i = 0; i < self->policy->rule_count; i++) {
        finding found = {.rule = &self->policy->rules[i]};
        if (item < self->matching->count && self->matching->items[item].rule == found.rule) {
            found.tier = self->matching->items[item].tier;
            found.key = &self->matching->items[item++].key;
        } else if (rn_select_key(self->policy, found.rule, self->request, self->named)) {
            found.key = &self->named->items[0].key;
        }
        if (part < peek->item_count && peek->items[part].rule == found.rule)
            found.part = &peek->items[part++];
        if (found.key)
            found.override = override_in_force(peek->engine, found.rule, *found.key);
        json_array_append_new(list, rule_json(self, &found));
        ration_override_free(found.override);
    }
    return list;
}

static json_t *decision_json(ration_decision *peek)
{
    g_autoptr(GString) text = g_string_new(NULL);
    answer_json_append(text, peek);
    return json_loadb(text->str, text->len, 0, NULL);
}

static json_t *explain(const admin_call *call, const ration_request *request, ration_decision *peek)
{
    inquiry self = {.peek = rn_decision_of(peek),
                    .policy = rn_decision_of(peek)->generation->policy,
                    .request = request,
                    .matching = rn_selection_new(),
                    .named = rn_selection_new(),
                    .denied_keys = denials_read(call->admin->monitor)};
    self.matching->keeps_unlimited = self.matching->takes_derived = true;
    rn_select(self.policy, request, self.matching);
    self.values = reasons_begin(self.policy, request);
    json_t *reply =
        json_pack("{s:o, s:o, s:o, s:o}", "time", admin_time(self.peek->now_us), "decision",
                  decision_json(peek), "attributes", attributes_json(self.policy, self.values),
                  "rules", rules_json(&self));
    reasons_end(self.values);
    rn_selection_free(self.matching);
    rn_selection_free(self.named);
    g_ptr_array_unref(self.denied_keys);
    return reply;
}

static bool read_request(admin_call *call, request_list *list)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    http_problem problem;
    request_reader reader = {.list = list, .scratch = scratch, .problem = &problem};
    if (request_begin(&reader, RATION_PEEK) && request_read_form(&reader, call->query) &&
        (request_looks_like_json(call->body) ? request_read_json(&reader, call->body)
                                             : request_read_form(&reader, call->body)))
        return true;
    admin_refuse(call, problem.status, "%s", problem.detail);
    return false;
}

static json_t *peek_and_explain(admin_call *call, const ration_request *request)
{
    ration_decision *peek = ration_decision_new(call->admin->engine);
    rn_decision_of(peek)->selection->takes_derived = true;
    json_t *reply =
        ration_engine_decide(call->admin->engine, request, peek) == RATION_OK
            ? explain(call, request, peek)
            : admin_refuse(call, http_status_of(peek), "%s", ration_decision_message(peek));
    ration_decision_free(peek);
    return reply;
}

json_t *admin_explain(admin_call *call)
{
    request_list list;
    request_list_init(&list);
    json_t *reply =
        read_request(call, &list) ? peek_and_explain(call, request_list_seal(&list)) : NULL;
    request_list_destroy(&list);
    return reply;
}
