/* An attribute is a byte for whether it is whole, its name and its value, both terminated. */
#include "server/monitor/denied_request.h"

#include "policy/policy.h"

static void add(void *context, const char *name, const char *value, bool is_whole)
{
    static const char left_out[] = "...";
    denied_request *self = context;
    size_t room = sizeof self->attributes - self->size, head_size = 1 + strlen(name) + 1;
    if (head_size + strlen(value) >= room) {
        value = left_out;
        is_whole = false;
    }
    if (head_size + strlen(value) >= room)
        return;
    char *end = self->attributes + self->size;
    *end++ = (char)is_whole;
    end = g_stpcpy(g_stpcpy(end, name) + 1, value) + 1;
    self->size = (uint32_t)(end - self->attributes);
}

void denied_request_write(denied_request *self, const ration_denial *denial,
                          const ration_rule_detail *detail)
{
    self->cost = detail->cost;
    self->tier = self->size = 0;
    if (detail->rule_index == RATION_DIRECT)
        return;
    const rn_rule *rule = &ration_decision_policy(denial->decision)->rules[detail->rule_index];
    if (rule->tiers[detail->tier_index].match)
        self->tier = (uint32_t)detail->tier_index + 1;
    ration_decision_visit_grounds(denial->decision, denial->index, add, self);
}

bool denied_request_next(const denied_request *self, size_t *at, denied_attribute *attribute)
{
    if (*at >= self->size)
        return false;
    const char *name = self->attributes + *at + 1, *value = name + strlen(name) + 1;
    *attribute = (denied_attribute){name, value, name[-1]};
    *at = (size_t)(value - self->attributes) + strlen(value) + 1;
    return true;
}
