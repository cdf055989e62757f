#include "simulation/cases.h"

#include "script/rig.h"

// clang-format off
#define DO(op_, node_, cost_) {ASK, node_, .op = RATION_##op_, .rules = 1, .cost = (cost_), .repeats = 1}
#define SECONDS(count) {WAIT, .length_us = (count) * SECOND_US}
#define CUT(node) {SET_LINK, node, .fault = CUTS_OFF}
#define MEND(node) {SET_LINK, node, .fault = NO_FAULT}
#define SAVE {.action = SAVE_REDIS}
#define BAN_FOR_A_DAY(node) {BAN, node, .length_us = DAY_US}
#define LOSS {.action = RESTART_REDIS}
#define CASE(name, ...) \
    {name, (const planned_step[]){__VA_ARGS__}, sizeof((planned_step[]){__VA_ARGS__}) / sizeof(planned_step)}
// clang-format on

/* Two nodes, and 20 units in 20 seconds, from one second into a window. */
static const struct {
    const char *name;
    const planned_step *steps;
    unsigned step_count;
} cases[] = {
    CASE("an overdraft is remembered", DO(CHARGE, 0, 50), CUT(0), DO(REFUND, 0, 5),
         DO(CHECK, 0, 1)),
    CASE("an overdraft is put back", DO(CHARGE, 0, 50), LOSS),
    CASE("a node puts back more, when the first has partly drained", DO(CHECK, 0, 10),
         DO(CHECK, 1, 6), CUT(1), LOSS, SECONDS(6), MEND(1)),
    CASE("a node puts back less, which lasts longer", DO(CHECK, 0, 8), SECONDS(12), DO(CHECK, 0, 4),
         SECONDS(10), DO(CHECK, 1, 6), CUT(1), LOSS, SECONDS(2), MEND(1), SECONDS(5)),
    CASE("a grant after a restart is no part of what the snapshot lacks", DO(CHECK, 0, 4), SAVE,
         DO(CHECK, 1, 8), CUT(1), LOSS, SECONDS(1), DO(CHECK, 0, 6), MEND(1)),
    CASE("a ban follows at once on a restart that lost another", BAN_FOR_A_DAY(0), SAVE,
         BAN_FOR_A_DAY(0), SECONDS(1), CUT(1), LOSS, {WAIT, .length_us = 1000}, BAN_FOR_A_DAY(0)),
    CASE("a ban is removed through a node that has yet to read it", BAN_FOR_A_DAY(1), CUT(1),
         {.action = UNBAN}, LOSS, MEND(1)),
    CASE("a reset arrives when the use that it knew of has ended", DO(CHECK, 0, 8), CUT(0),
         DO(RESET, 0, 1), SECONDS(22), DO(CHECK, 1, 12), MEND(0)),
    CASE("a late reset leaves the newer units", DO(CHECK, 0, 8), CUT(0), DO(RESET, 0, 1),
         SECONDS(12), DO(CHECK, 1, 8), MEND(0), SECONDS(5)),
    CASE("a late reset leaves the newer window", DO(CHECK, 0, 12), SECONDS(17), CUT(0),
         DO(RESET, 0, 1), SECONDS(4), DO(CHECK, 1, 8), MEND(0), SECONDS(11))};

static bool charges(const history_plan *made)
{
    for (unsigned i = 0; i < made->step_count; i++) {
        if (made->steps[i].action == ASK && made->steps[i].op == RATION_CHARGE)
            return true;
    }
    return false;
}

bool cases_make(history_plan *made, unsigned index)
{
    ration_algorithm algorithm = index % (RATION_CONCURRENCY + 1);
    index /= RATION_CONCURRENCY + 1;
    if (index >= G_N_ELEMENTS(cases))
        return false;
    *made = (history_plan){.start_us = 20000 * DAY_US, 2, .step_count = cases[index].step_count};
    g_snprintf(made->name, sizeof made->name, "the case \"%s\"", cases[index].name);
    made->rules[0] = (planned_rule){"a", algorithm, 20, 20, .period_us = 20 * SECOND_US};
    made->rules[1] = (planned_rule){"b", algorithm, 20, 20, .period_us = 20 * SECOND_US};
    memcpy(made->steps, cases[index].steps, made->step_count * sizeof(planned_step));
    if (algorithm == RATION_CONCURRENCY && charges(made)) /* which passes such a rule by */
        made->step_count = 0;
    return true;
}
