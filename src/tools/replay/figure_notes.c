#include "tools/replay/figure_notes.h"

#include "util/figures/figures.h"
#include "util/quantity/quantity.h"

#include <inttypes.h>

static void add(json_t *notes, const char *kind, json_t *message)
{
    json_array_append_new(notes, json_pack("{s:s, s:o}", "kind", kind, "message", message));
}

static void note_strays(json_t *notes, const simulation *run, const merge *logs, bool are_early)
{
    uint64_t count = are_early ? run->timeline.early_count : run->timeline.late_count;
    if (count == 0)
        return;
    log_place place = are_early ? run->first_place : run->last_place;
    g_autofree char *time = rn_timestamp_text(are_early ? run->first_us : run->last_us);
    add(notes, "outlying_date",
        json_sprintf("%s %s dated long %s the rest, as %s as %s (%s:%" PRIu64
                     "). %s in the figures, but not in "
                     "the chart of traffic.",
                     figure_of(count, "request").text, count == 1 ? "is" : "are",
                     are_early ? "before" : "after", are_early ? "early" : "late", time,
                     logs->sources[place.log_index]->log.name, place.line_number,
                     count == 1 ? "It counts" : "They count"));
}

void figure_notes_add(json_t *notes, const simulation *run, const merge *logs)
{
    note_strays(notes, run, logs, true);
    note_strays(notes, run, logs, false);
    for (size_t i = 0; i < run->policy->rule_count; i++) {
        const study *look = run->rules[i].study;
        if (look && look->scaled_periods && !look->ran_out_of_memory)
            add(notes, "scaled_tiers",
                json_sprintf("The rule %s has limits in several periods, which only a bucket can. "
                             "To compare "
                             "the other algorithms, each count was scaled to the rule's period and "
                             "rounded up.",
                             look->rule->name));
    }
}
