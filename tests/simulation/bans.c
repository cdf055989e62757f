#include "simulation/bans.h"

#include "simulation/machine.h"
#include "simulation/story.h"

static ration_attribute user_of(const ban *banned)
{
    return (ration_attribute){ration_text_of("user"), ration_text_of(banned->user)};
}

void bans_set(bans *self, ration_engine *engine, const planned_step *step)
{
    ban *added = &self->list[self->count];
    *added = (ban){.ends_us = machine_now_us() + step->length_us};
    g_snprintf(added->user, sizeof added->user, "x%u", self->count++);
    ration_attribute user = user_of(added);
    added->is_stored =
        ration_engine_set_override(
            engine, &(ration_override_key){"gate", &user, .attribute_count = 1},
            &(ration_override_terms){RATION_OVERRIDE_BAN, .duration_us = step->length_us}, NULL,
            NULL) == RATION_OK;
    added->enforcers = (unsigned)added->is_stored << step->node;
    story_tell("node %u: ban %s for %d s: %s", step->node, added->user,
               (int)(step->length_us / G_USEC_PER_SEC), added->is_stored ? "done" : "failed");
}

void bans_remove(bans *self, ration_engine *engine, const planned_step *step)
{
    if (self->count == 0)
        return;
    ban *picked = &self->list[step->pick % self->count];
    ration_attribute user = user_of(picked);
    ration_status status = ration_engine_remove_override(
        engine, &(ration_override_key){"gate", &user, .attribute_count = 1}, NULL, NULL);
    picked->may_be_removed |= status != RATION_ERROR_NOT_FOUND;
    if (status == RATION_OK) {
        picked->is_removal_stored = true;
        picked->removers |= 1U << step->node;
    }
    story_tell("node %u: unban %s: %s", step->node, picked->user,
               status == RATION_OK                ? "done"
               : status == RATION_ERROR_NOT_FOUND ? "not found"
                                                  : "failed");
}

void bans_note_loss(bans *self)
{
    for (ban *each = self->list; each < self->list + self->count; each++)
        each->is_stored = each->is_removal_stored = false;
}

void bans_note_death(bans *self, unsigned node)
{
    for (ban *each = self->list; each < self->list + self->count; each++) {
        each->enforcers &= ~(1U << node);
        each->removers &= ~(1U << node);
    }
}

void bans_check(bans *self, unsigned node, ration_engine *engine, ration_decision *decision,
                bool is_at_rest)
{
    ration_text gate = ration_text_of("gate");
    for (ban *each = self->list; each < self->list + self->count; each++) {
        if (each->ends_us <= machine_now_us())
            continue;
        ration_attribute user = user_of(each);
        ration_engine_decide(engine,
                             &(ration_request){RATION_PEEK, .attributes = &user,
                                               .attribute_count = 1, .rules = &gate,
                                               .rule_count = 1},
                             decision);
        bool is_known =
            is_at_rest ? each->is_stored || each->enforcers : each->enforcers >> node & 1;
        story_expect(!decision->allowed || !is_known || each->may_be_removed,
                     "a ban ended early: that of %s on node %u", each->user, node);
        story_expect(decision->allowed || !is_at_rest ||
                         !(each->is_removal_stored || each->removers),
                     "a removed ban is back: that of %s on node %u", each->user, node);
        each->enforcers |= (unsigned)!decision->allowed << node;
    }
}
