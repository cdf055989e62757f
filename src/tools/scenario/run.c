#include "tools/scenario/run.h"

#include "server/request/answer_json.h"
#include "tools/scenario/events.h"
#include "tools/scenario/expectation.h"
#include "tools/scenario/rows.h"

#include <inttypes.h>
#include <stdatomic.h>

#define REDIS_TIMEOUT_US (10 * G_USEC_PER_SEC) /* a test would rather wait than fail */

typedef struct run {
    const scenario *file;
    const scenario_listener *listener;
    rn_mistakes *mistakes;
    _Atomic int64_t now_us;
    ration_engine *engine;
    ration_decision *decision;
    GPtrArray *tickets; /* in the order of issue */
    GString *text;
    bool has_lost_redis;
    char *_Atomic warning; /* the engine's latest, which is for whoever takes it out to free */
} run;

static int64_t read_clock(void *context)
{
    const run *state = context;
    return state->now_us * 1000;
}

static void keep_warning(void *context, bool is_warning, const char *line)
{
    run *state = context;
    if (is_warning)
        g_free(atomic_exchange(&state->warning, g_strdup(line)));
}

/* What on_store_error answers would prove nothing about Redis. */
static void lose_redis(run *state, const scenario_step *step)
{
    state->has_lost_redis = true;
    g_autofree char *warning = atomic_exchange(&state->warning, NULL);
    rn_mistake(state->mistakes, step->place, "Redis gave no answer: %s",
               warning ? warning : "it took too long");
}

/* Says whether all of the step's expectations hold for the latest answer. */
static bool compare(run *state, const scenario_step *step, uint64_t repeat_number,
                    const char *events)
{
    bool all_hold = true;
    for (guint i = 0; step->expectations && i < step->expectations->len; i++) {
        const expectation *item = &g_array_index(step->expectations, expectation, i);
        if (expectation_holds(item, state->decision, state->tickets->len, events, state->text))
            continue;
        all_hold = false;
        scenario_failure failure = {
            /* An alias leads back to an earlier step, which is not the one that failed. */
            .place = item->place.line < step->place.line ? step->place : item->place,
            .step_number = (size_t)(step - state->file->steps) + 1,
            .repeat_number = repeat_number,
            .repeat_count = step->repeat,
            .field = item->name,
            .expected = item->expected,
            .actual = state->text->str,
        };
        state->listener->on_failure(&failure, state->listener->context);
    }
    return all_hold;
}

static void note_answer(run *state)
{
    if (state->decision->ticket)
        g_ptr_array_add(state->tickets, g_strdup(state->decision->ticket));
    if (state->listener->answers) {
        answer_json_append(g_string_truncate(state->text, 0), state->decision);
        fprintf(state->listener->answers, "%s\n", state->text->str);
    }
}

static void make_requests(run *state, const scenario_step *step)
{
    ration_request request = step->request;
    if (step->ticket_number > state->tickets->len) {
        rn_mistake(state->mistakes, step->ticket_place,
                   "ticket %" PRIu64 " has not been issued; there are %u so far, numbered from 1, "
                   "one for each allowed check that took slots or made a reservation",
                   step->ticket_number, state->tickets->len);
        return;
    }
    if (step->ticket_number > 0)
        request.ticket = ration_text_of(state->tickets->pdata[step->ticket_number - 1]);

    bool passing = true;
    g_autoptr(GString) events = g_string_new(NULL);
    for (uint64_t repeat_number = 1; repeat_number <= step->repeat; repeat_number++) {
        if (ration_engine_decide(state->engine, &request, state->decision) != RATION_OK) {
            rn_mistake(state->mistakes, step->place, "%s",
                       ration_decision_message(state->decision));
            return;
        }
        bool is_last = repeat_number == step->repeat;
        if (state->decision->fell_back ||
            (is_last && !scenario_events_take(state->engine, events))) {
            lose_redis(state, step);
            return;
        }
        note_answer(state);
        passing = passing && compare(state, step, repeat_number, is_last ? events->str : NULL);
    }
}

static void reload(run *state, const scenario_step *step)
{
    g_autofree char *notes = NULL;
    if (ration_engine_reload(state->engine, step->policy, &notes) != RATION_OK)
        rn_mistake(state->mistakes, step->place, "cannot reload: %s", notes);
}

static void set_rows(run *state, const rn_node *tables)
{
    if (tables && !scenario_rows_apply(tables, state->engine, state->mistakes))
        state->has_lost_redis = true;
}

void scenario_run(const scenario *file, const char *redis_url, const scenario_listener *listener,
                  rn_mistakes *mistakes)
{
    run state = {.file = file, .listener = listener, .mistakes = mistakes};
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *prefix = g_strconcat(RATION_DEFAULT_REDIS_PREFIX "test-", id, ":", NULL);
    ration_engine_options options = {.clock = {.now_ns = read_clock, .context = &state},
                                     .redis_url = redis_url,
                                     .redis_prefix = prefix,
                                     .redis_timeout_us = REDIS_TIMEOUT_US,
                                     .log = keep_warning,
                                     .log_context = &state};
    g_autofree char *error = NULL;
    if (ration_engine_new(file->policy, &options, &state.engine, &error) != RATION_OK) {
        rn_mistake(mistakes, file->place, "cannot run the policy: %s", error);
        g_free(state.warning);
        return;
    }
    state.decision = ration_decision_new(state.engine);
    state.tickets = g_ptr_array_new_with_free_func(g_free);
    state.text = g_string_new(NULL);

    set_rows(&state, file->tables);
    for (const scenario_step *step = file->steps;
         step < file->steps + file->step_count && !state.has_lost_redis; step++) {
        state.now_us = step->time_us;
        if (step->policy)
            reload(&state, step);
        set_rows(&state, step->tables);
        if (!step->policy && !step->tables)
            make_requests(&state, step);
    }

    g_string_free(state.text, TRUE);
    g_ptr_array_unref(state.tickets);
    ration_decision_free(state.decision);
    ration_engine_free(state.engine);
    g_free(state.warning);
}
