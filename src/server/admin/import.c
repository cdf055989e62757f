/* Items of one table or rule that follow each other go to the engine together, as a run. */
#include "server/admin/moving.h"
#include "server/request/json_input.h"

#include <ration/usage.h>

typedef struct import_run {
    ration_engine *engine;
    const json_t *items;
    const char *name; /* of the table or rule */
    size_t first, count;
    bool is_trial;
    GPtrArray *parts; /* what its items were read into */

    size_t refused; /* the item's place in the run, if one is */
    char *error;
} import_run;

static json_t *item_of(const import_run *run, size_t index)
{
    return json_array_get(run->items, run->first + index);
}

static void *make_room(import_run *run, size_t count, size_t size)
{
    void *room = g_malloc0_n(count + 1, size);
    g_ptr_array_add(run->parts, room);
    return room;
}

static ration_status refuse(import_run *run, size_t index, const char *cause)
{
    run->refused = index;
    run->error = g_strconcat("this is not as an export writes it: ", cause, NULL);
    return RATION_ERROR_REQUEST;
}

static ration_text text_of(const json_t *string)
{
    return (ration_text){json_string_value(string), json_string_length(string)};
}

static ration_status import_rows(import_run *run)
{
    ration_row_change *changes = make_room(run, run->count, sizeof *changes);
    for (size_t i = 0; i < run->count; i++) {
        json_t *given = json_object_get(item_of(run, i), "columns"), *value;
        ration_attribute *columns = make_room(run, json_object_size(given), sizeof *columns);
        changes[i] = (ration_row_change){text_of(json_object_get(item_of(run, i), "key")),
                                         .columns = columns};
        bool is_sound = changes[i].key.data && json_is_object(given);
        const char *name;
        json_object_foreach(given, name, value)
        {
            columns[changes[i].column_count++] =
                (ration_attribute){ration_text_of(name), text_of(value)};
            is_sound &= json_is_string(value);
        }
        if (!is_sound)
            return refuse(run, i, "a row has a key and columns, all of text");
    }
    ration_row_report *report;
    ration_status status = (run->is_trial ? ration_engine_check_rows : ration_engine_change_rows)(
        run->engine, run->name, changes, run->count, &report, &run->error);
    run->refused = report->refused < run->count ? report->refused : 0;
    ration_row_report_free(report);
    return status;
}

/* One that has expired since the export is passed over. */
static ration_status import_override(import_run *run, size_t index)
{
    ration_override_key key = {.rule = run->name};
    ration_override_terms terms = {.only_checks = run->is_trial};
    const char *kind;
    json_int_t burst, expires_us;
    json_error_t error;
    if (json_unpack_ex(item_of(run, index), &error, 0, "{s:s, s:s, s:s, s?s, s:I, s:I, s:s}", "id",
                       &key.id, "key", &key.label, "kind", &kind, "limit", &terms.limit, "burst",
                       &burst, "expires_us", &expires_us, "note", &terms.note) != 0)
        return refuse(run, index, error.text);
    while (ration_override_kind_name(terms.kind) &&
           strcmp(kind, ration_override_kind_name(terms.kind)) != 0)
        terms.kind++;
    if (!ration_override_kind_name(terms.kind))
        return refuse(run, index, "the kind is not limit, exempt or ban");
    int64_t now_us =
        (ration_engine_now_ns(run->engine) + ration_engine_skew_ns(run->engine)) / 1000;
    terms.burst = (uint64_t)burst;
    terms.duration_us = MAX(expires_us, now_us) - now_us;
    run->refused = index;
    return terms.duration_us
               ? ration_engine_set_override(run->engine, &key, &terms, NULL, &run->error)
               : RATION_OK;
}

static ration_status import_overrides(import_run *run)
{
    ration_status status = RATION_OK;
    for (size_t i = 0; status == RATION_OK && i < run->count; i++)
        status = import_override(run, i);
    return status;
}

static uint32_t as_share(json_int_t number)
{
    return (uint32_t)MIN((uint64_t)number, UINT32_MAX);
}

static bool read_period(json_t *given, ration_period *period, json_error_t *error)
{
    json_int_t start_us, end_us, used, limit, counted, changed_us, first_start_us, reached,
        announced;
    if (json_unpack_ex(given, error, 0, "{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I}", "start_us",
                       &start_us, "end_us", &end_us, "used", &used, "limit", &limit, "counted",
                       &counted, "changed_us", &changed_us, "first_start_us", &first_start_us,
                       "reached_ppm", &reached, "announced_ppm", &announced) != 0)
        return false;
    *period = (ration_period){start_us,
                              end_us,
                              (uint64_t)used,
                              limit,
                              (uint64_t)counted,
                              changed_us,
                              first_start_us,
                              as_share(reached),
                              .announced_ppm = as_share(announced)};
    return true;
}

static ration_status read_usage(import_run *run, size_t index, ration_key_usage *key)
{
    json_t *given = json_object_get(item_of(run, index), "periods");
    ration_period *periods = make_room(run, json_array_size(given), sizeof *periods);
    *key = (ration_key_usage){json_string_value(json_object_get(item_of(run, index), "id")),
                              .periods = periods, .period_count = json_array_size(given)};
    if (!key->id || !json_is_array(given))
        return refuse(run, index, "usage has an id and a list of periods");
    for (size_t i = 0; i < key->period_count; i++) {
        json_error_t error;
        if (!read_period(json_array_get(given, i), &periods[i], &error))
            return refuse(run, index, error.text);
    }
    run->refused = index;
    return run->is_trial
               ? ration_engine_import_usage(run->engine, run->name, key, 1, true, &run->error)
               : RATION_OK;
}

static ration_status import_usage(import_run *run)
{
    ration_key_usage *keys = make_room(run, run->count, sizeof *keys);
    ration_status status = RATION_OK;
    for (size_t i = 0; status == RATION_OK && i < run->count; i++)
        status = read_usage(run, i, &keys[i]);
    return status != RATION_OK || run->is_trial
               ? status
               : ration_engine_import_usage(run->engine, run->name, keys, run->count, false,
                                            &run->error);
}

static const struct {
    const char *type, *owner;
    ration_status (*import)(import_run *run);
} kinds[] = {{"row", "table", import_rows},
             {"override", "rule", import_overrides},
             {"usage", "rule", import_usage}};

static bool is_like_first(const import_run *run, size_t index, const char *field)
{
    return json_equal(json_object_get(item_of(run, 0), field),
                      json_object_get(item_of(run, index), field));
}

static ration_status import_next(import_run *run)
{
    const char *type = json_string_value(json_object_get(item_of(run, 0), "type"));
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        run->name = json_string_value(json_object_get(item_of(run, 0), kinds[i].owner));
        if (g_strcmp0(type, kinds[i].type) != 0 || !run->name)
            continue;
        for (run->count = 1; is_like_first(run, run->count, "type") &&
                             is_like_first(run, run->count, kinds[i].owner);)
            run->count++;
        return kinds[i].import(run);
    }
    return refuse(run, 0, "an item is a row of a table, or an override or usage of a rule");
}

/* False after admin_refuse. An item that is wrong has its place in `item`. */
static bool pass(admin_call *call, const json_t *items, bool is_trial)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    import_run run = {call->admin->engine, items, .is_trial = is_trial, .parts = parts};
    for (; run.first < json_array_size(items); run.first += run.count) {
        ration_status status = import_next(&run);
        g_autofree char *cause = g_steal_pointer(&run.error);
        if (status == RATION_ERROR_REQUEST || status == RATION_ERROR_NOT_FOUND)
            admin_refuse_part(call, "item", run.first + run.refused, cause);
        else if (status != RATION_OK)
            admin_fail(call, status, g_steal_pointer(&cause));
        if (status != RATION_OK)
            return false;
    }
    return true;
}

json_t *admin_import(admin_call *call)
{
    request_problem problem;
    json_auto_t *body = request_load_json(call->body, &problem);
    if (!body)
        return admin_refuse(call, problem.status, "%s", problem.detail);
    json_t *items = NULL;
    int is_trial = false;
    if (call->query.size ||
        json_unpack(body, "{s:o, s?b !}", "items", &items, "dry_run", &is_trial) ||
        !json_is_array(items) || json_array_size(items) > MAX_BATCH_ITEMS)
        return admin_refuse(
            call, STATUS_BAD_REQUEST,
            "give only \"items\", as a list of up to %d from an export, and perhaps "
            "\"dry_run\": true",
            MAX_BATCH_ITEMS);
    if (!pass(call, items, true) || (!is_trial && !pass(call, items, false)))
        return NULL;
    if (!is_trial)
        call->admin->log("imported",
                         json_pack("{s:o}", "items", admin_count(json_array_size(items))));
    return json_pack("{s:o}", "items", admin_count(json_array_size(items)));
}
