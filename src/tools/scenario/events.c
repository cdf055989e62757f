#include "tools/scenario/events.h"

#include "core/algorithm/limit.h"
#include "server/request/json_output.h"
#include "util/quantity/quantity.h"

static void add_event(GPtrArray *events, const char *rule, uint32_t share_ppm)
{
    GString *text = g_string_new("{\"rule\": ");
    text_append_json(text, rule);
    g_string_append_printf(text, ", \"share\": \"%.7g%%\"}", share_ppm * 100.0 / RN_WHOLE_PPM);
    g_ptr_array_add(events, g_string_free(text, FALSE));
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void append_events(GString *out, GPtrArray *events)
{
    g_ptr_array_sort(events, compare_texts);
    text_append(out, "[");
    for (guint i = 0; i < events->len; i++)
        g_string_append_printf(out, "%s%s", i ? ", " : "", (const char *)events->pdata[i]);
    text_append(out, "]");
}

static void read_event(const rn_node *node, GPtrArray *events, rn_mistakes *mistakes)
{
    static const rn_field fields[] = {{.name = "rule"}, {.name = "share"}};
    const rn_pair *found[G_N_ELEMENTS(fields)];
    if (!rn_node_fields(node, "an event", fields, G_N_ELEMENTS(fields), found, mistakes))
        return;
    if (!found[0] || !found[1]) {
        rn_mistake(mistakes, node->place, "write an event like {rule: monthly, share: 80%%}");
        return;
    }
    const rn_node *rule = &found[0]->value, *share = &found[1]->value;
    uint32_t share_ppm;
    if (rn_node_expect(rule, RN_NODE_SCALAR, "rule", mistakes) &&
        rn_node_expect(share, RN_NODE_SCALAR, "share", mistakes) &&
        rn_mistake_if(mistakes, share->place, rn_parse_share(share->text, &share_ppm)))
        add_event(events, rule->text.data, share_ppm);
}

void scenario_events_read(const rn_node *list, GString *out, rn_mistakes *mistakes)
{
    if (!rn_node_expect(list, RN_NODE_LIST, "events", mistakes))
        return;
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < list->count; i++)
        read_event(&rn_list_items(list)[i], events, mistakes);
    append_events(out, events);
}

bool scenario_events_take(ration_engine *engine, GString *out)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
    ration_event *event;
    ration_status status;
    while ((status = ration_engine_take_event(engine, 0, &event, NULL)) == RATION_OK && event) {
        add_event(events, event->rule, event->share_ppm);
        status = ration_engine_confirm_event(engine, event, NULL);
        ration_event_free(event);
        if (status != RATION_OK)
            break;
    }
    append_events(out, events);
    return status == RATION_OK;
}
