#include "store/ledger.h"

#include <string.h>

#define FIXED_WINDOW rn_algorithms[RATION_FIXED_WINDOW]

/* Anchors that change all the time could otherwise make any number. */
#define MOST_PERIODS 2000

rn_ledger *rn_ledger_of(void *words, size_t count)
{
    rn_ledger *ledger = words;
    bool is_sound =
        count >= rn_ledger_words(0, 0) && (uint64_t)ledger->period_count <= count &&
        (uint64_t)ledger->label_size <= 8 * count &&
        rn_ledger_words((size_t)ledger->period_count, (size_t)ledger->label_size) == count;
    return is_sound ? ledger : NULL;
}

bool rn_ledger_is_due(const rn_ledger *ledger)
{
    bool is_due = false;
    for (int64_t i = 0; i < ledger->period_count; i++)
        is_due |= ledger->periods[i].reached > ledger->periods[i].confirmed;
    return is_due;
}

static uint64_t ask_mirror(rn_ledger *ledger, const rn_limit *limit, rn_ask ask)
{
    rn_state mirror = {ledger->at, .fixed = {ledger->end, (uint64_t)ledger->used}};
    rn_outcome outcome;
    ask.now = MAX(ask.now, mirror.at);
    FIXED_WINDOW->decide(limit, &mirror, &ask, &outcome);
    ledger->at = mirror.at;
    ledger->end = mirror.fixed.end;
    ledger->used = (int64_t)mirror.fixed.used;
    return outcome.used;
}

uint64_t rn_ledger_counted(const rn_blob_place *place, const rn_limit *limit, const rn_jumps *jumps)
{
    rn_ledger *ledger = rn_ledger_of(place->words, place->count);
    rn_ask report = {RATION_REPORT, .now = place->now_us, .jumps = jumps};
    return ledger ? ask_mirror(ledger, limit, report) : 0;
}

/* One step's work on a ledger. */
typedef struct entry {
    rn_blob_place *place;
    rn_ledger_terms *terms;
    const rn_ledger_step *step;
    rn_ledger *ledger; /* or NULL */
    int64_t skew_us;
} entry;

/* Replaces `removed` periods from `index` on by `added` new ones, and renews the label. */
static bool splice(entry *self, size_t index, size_t removed, size_t added)
{
    rn_blob_place *place = self->place;
    rn_ledger old = self->ledger ? *self->ledger : (rn_ledger){.digest = self->step->digest};
    ration_text label = self->terms->label;
    size_t count = (size_t)old.period_count - removed + added;
    size_t label_size = label.data ? label.size : (size_t)old.label_size;
    if (!rn_blob_set_count(place, MAX(rn_ledger_words(count, label_size), place->count)))
        return false;
    rn_ledger *ledger = self->ledger = (void *)place->words;
    *ledger = old;
    memmove(ledger->periods + index + added, ledger->periods + index + removed,
            (count - index - added) * sizeof(rn_period) + (label.data ? 0 : label_size));
    char *end = (char *)(ledger->periods + count) + label_size;
    if (label.data)
        memcpy(end - label_size, label.data, label_size);
    memset(end, 0, -label_size % 8);
    ledger->period_count = (int64_t)count;
    ledger->label_size = (int64_t)label_size;
    self->terms->has_changed = true;
    return rn_blob_set_count(place, rn_ledger_words(count, label_size));
}

/* How many periods start by that time. */
static size_t count_started(const rn_ledger *ledger, int64_t time_us)
{
    size_t count = ledger ? (size_t)ledger->period_count : 0;
    while (count && ledger->periods[count - 1].start > time_us)
        count--;
    return count;
}

/* The period that holds a time of `window`. If `moves`, the newest follows the window as the
 * counter does. NULL if there is none, and none `opens`. */
static rn_period *find_period(entry *self, rn_window window, int64_t time_us, bool moves,
                              bool opens)
{
    size_t index = count_started(self->ledger, time_us);
    size_t count = self->ledger ? (size_t)self->ledger->period_count : 0;
    rn_period *found = index ? &self->ledger->periods[index - 1] : NULL;
    window.start = MAX(window.start, 0);
    if (found && time_us < found->end && moves && index == count && found->end != window.end) {
        self->terms->has_changed = true;
        if (found->last >= window.start)
            found->start = MAX(window.start, index > 1 ? found[-1].end : 0);
        found->end = found->last >= window.start ? window.end : window.start;
    }
    if (found && time_us < found->end)
        return found;
    int64_t start = MAX(window.start, found ? found->end : 0);
    int64_t end = index < count ? MIN(window.end, self->ledger->periods[index].start) : window.end;
    if (!opens || !splice(self, index, 0, 1))
        return NULL;
    found = &self->ledger->periods[index];
    *found = (rn_period){start, end, start, time_us, .limit = self->terms->limit};
    return found;
}

static int64_t share_reached(const rn_ledger_terms *terms, uint64_t used)
{
    int64_t reached = 0;
    for (size_t i = 0; i < RN_MOST_SHARES && terms->shares[i] && terms->limit > 0; i++) {
        if ((rn_wide)used * RN_WHOLE_PPM >= (rn_wide)(uint64_t)terms->limit * terms->shares[i])
            reached = terms->shares[i];
    }
    return reached;
}

static void add_to_total(rn_period *period, int64_t change)
{
    period->total = CLAMP(period->total + change, 0, (int64_t)RN_MAX_USED);
}

static void reach(entry *self, rn_period *period, int64_t share)
{
    if (share <= period->reached)
        return;
    if (period->reached == period->confirmed)
        period->due_since = self->place->now_us;
    period->reached = share;
    self->terms->has_news = true;
}

static void mirror_counter(entry *self, uint64_t mirrored, uint64_t counted)
{
    rn_ask ask = {RATION_CHECK, .vetoed = true, .now = self->place->now_us,
                  .cost = counted > mirrored ? counted - mirrored : mirrored - counted,
                  .jumps = self->step->jumps};
    if (counted != mirrored || self->step->is_charged)
        ask.op = counted < mirrored ? RATION_REFUND : RATION_CHARGE;
    ask_mirror(self->ledger, self->step->limit, ask);
    self->terms->has_changed |= ask.op != RATION_CHECK;
}

/* `counted` is what the counter holds now, which says nothing of a window that has ended. */
static void take_back(entry *self, uint64_t counted)
{
    rn_period *period =
        find_period(self, (rn_window){0}, self->step->undone_at_us + self->skew_us, false, false);
    if (!period)
        return;
    add_to_total(period, self->step->change);
    bool has_ended = self->place->now_us + self->skew_us >= period->end;
    int64_t reached = share_reached(self->terms, has_ended ? (uint64_t)period->total : counted);
    if (self->terms->limit != RATION_UNLIMITED)
        period->reached = CLAMP(reached, period->confirmed, period->reached);
    self->terms->has_changed = true;
}

static void follow(entry *self)
{
    const rn_ledger_step *step = self->step;
    rn_ledger_terms *terms = self->terms;
    bool has_counter = terms->action == RN_LEDGER_FOLLOW;
    uint64_t mirrored = has_counter ? rn_ledger_counted(self->place, step->limit, step->jumps) : 0;
    uint64_t counted = (uint64_t)MAX((int64_t)step->counted_before + step->counted_change, 0);
    int64_t change = (int64_t)(step->counted_before - mirrored);
    if (step->undone_at_us >= 0)
        take_back(self, counted);
    else
        change += step->change;

    int64_t time_us = MAX(self->place->now_us + self->skew_us, 0);
    rn_period *period = find_period(self, rn_window_at(step->limit, time_us), time_us,
                                    step->limit->anchor_varies, change > 0);
    if (self->ledger && has_counter)
        mirror_counter(self, mirrored, counted);
    if (!period || (!change && !step->is_charged && period->limit == terms->limit))
        return;
    add_to_total(period, change);
    period->limit = terms->limit;
    if (change || step->is_charged)
        period->last = time_us;
    terms->has_changed = true;
    reach(self, period, share_reached(terms, counted));
}

/* The period that an earlier import of the given one went to, or else the one for its time. */
static rn_period *find_imported(entry *self, const rn_period *given, int64_t last)
{
    for (int64_t i = 0; self->ledger && i < self->ledger->period_count; i++) {
        rn_period *period = &self->ledger->periods[i];
        if (period->imported_at && period->first_start == given->first_start)
            return period;
    }
    return find_period(self, (rn_window){given->start, given->end}, last, false, true);
}

/* An anchor may have moved or closed the window since that import. */
static void reshape(const rn_ledger *ledger, rn_period *period, const rn_period *given)
{
    bool is_newest = period == ledger->periods + ledger->period_count - 1;
    int64_t start = MAX(given->start, period == ledger->periods ? 0 : period[-1].end);
    int64_t end = is_newest ? given->end : MIN(given->end, period[1].start);
    if (start <= period->last && period->last < end) {
        period->start = start;
        period->end = end;
    }
}

/* Only the difference from an earlier import counts, and an older one changes nothing. */
static void import(entry *self)
{
    const rn_period *given = self->terms->given;
    int64_t now_us = self->place->now_us, last = CLAMP(given->last, given->start, given->end - 1);
    rn_period *period = find_imported(self, given, last);
    if (!period || MAX(last, 1) < period->imported_at)
        return;
    if (!period->imported_at && period->reached == period->confirmed)
        period->first_start = given->first_start;
    period->last = MAX(period->last, last);
    reshape(self->ledger, period, given);
    int64_t added = given->total - period->imported;
    period->imported = given->total;
    period->imported_at = MAX(last, 1);
    add_to_total(period, added);
    period->confirmed = MAX(period->confirmed, given->confirmed);
    period->reached = MAX(period->reached, period->confirmed);
    reach(self, period, given->reached);
    self->terms->has_changed = true;
    rn_ledger *ledger = self->ledger;
    int64_t end = period->end - self->skew_us;
    if (now_us >= end || !self->terms->given_used || added <= 0)
        return;
    if (now_us >= ledger->end || !ledger->used || ledger->at + self->skew_us < period->start) {
        ledger->at = MIN(period->last - self->skew_us, now_us);
        ledger->end = end;
        ledger->used = 0;
    }
    ledger->used = MIN(ledger->used + MIN(added, self->terms->given_used), (int64_t)RN_MAX_USED);
}

static void confirm(entry *self)
{
    const rn_period *given = self->terms->given;
    for (int64_t i = 0; self->ledger && i < self->ledger->period_count; i++) {
        rn_period *period = &self->ledger->periods[i];
        if (period->first_start != given->first_start)
            continue;
        period->confirmed = MAX(period->confirmed, given->confirmed);
        period->reached = MAX(period->reached, period->confirmed);
        self->terms->has_changed = true;
    }
}

static int64_t kept_until(const rn_period *period, int64_t keep_us)
{
    return period->end + MAX(keep_us, period->reached > period->confirmed ? RN_DUE_US : 0);
}

/* A wall clock that is wrong must not cost the past, so a period has to be old by both clocks. */
static void end_entry(entry *self)
{
    int64_t keep_us = self->terms->keep_us;
    int64_t now_us = self->place->now_us + MIN(self->skew_us, 0);
    const rn_ledger *ledger = self->ledger;
    size_t count = (size_t)ledger->period_count;
    size_t old = count > MOST_PERIODS ? count - MOST_PERIODS : 0;
    while (old < count && kept_until(&ledger->periods[old], keep_us) <= now_us)
        old++;
    ration_text label = self->terms->label;
    if (old || (label.data && (label.size != (size_t)ledger->label_size ||
                               memcmp(label.data, rn_ledger_label(ledger).data, label.size) != 0)))
        splice(self, 0, old, 0);
    self->ledger->keep_us = keep_us;
    int64_t until_us = 0;
    for (int64_t i = 0; i < self->ledger->period_count; i++)
        until_us = MAX(until_us, kept_until(&self->ledger->periods[i], keep_us));
    rn_blob_keep_until(self->place, until_us ? until_us - MIN(self->skew_us, 0) : 0);
}

void rn_ledger_write(rn_blob_place *place, rn_ledger_terms *terms, const rn_ledger_step *step)
{
    const rn_jumps *jumps = step->jumps;
    entry self = {place, terms, step, rn_ledger_of(place->words, place->count),
                  jumps && jumps->moves_windows ? rn_last_jump(jumps).skew : 0};
    terms->has_changed = false;
    if (terms->action == RN_LEDGER_IMPORT)
        import(&self);
    else if (terms->action == RN_LEDGER_CONFIRM)
        confirm(&self);
    else if (terms->action == RN_LEDGER_RENEW)
        terms->has_changed = self.ledger != NULL;
    else
        follow(&self);
    terms->is_due = self.ledger && rn_ledger_is_due(self.ledger);
    if (self.ledger && terms->has_changed)
        end_entry(&self);
}
