/* Each key and each limit is sent once a call, and claims name them by their places. */
#include "store/redis/script/keys.h"
#include "store/redis/script/set.h"
#include "store/redis/script/short_cut.h"

#include <inttypes.h>

/* How far Redis's clock may be from the estimate of it. No calendar window is twice as short. */
#define CLOCK_DOUBT_US (INT64_C(3600) * G_USEC_PER_SEC)

struct rn_script_writer {
    char *prefix;
    char *key_start; /* the RESP length of a key's name, and the prefix */
    rn_set keys;
    rn_set limits;
    rn_set ledger_ids;
    GString *name;
    GString *claims;
    int64_t epoch; /* as in rn_wire_header */
    bool doubts;
    unsigned slot;
    size_t run_start; /* in `claims`, of the latest job if that has a short cut; else SIZE_MAX */
};

rn_script_writer *rn_script_writer_new(const char *prefix)
{
    rn_script_writer *writer = g_new0(rn_script_writer, 1);
    writer->prefix = g_strdup(prefix);
    writer->key_start = g_strdup_printf("$%zu\r\n%s", strlen(prefix) + RN_KEY_NAME_SIZE, prefix);
    rn_set_init(&writer->keys, sizeof(rn_key_id));
    rn_set_init(&writer->limits, sizeof(rn_wire_limit));
    rn_set_init(&writer->ledger_ids, sizeof(uint64_t));
    writer->name = g_string_new(NULL);
    writer->claims = g_string_new(NULL);
    writer->epoch = -1;
    return writer;
}

void rn_script_writer_expect(rn_script_writer *writer, unsigned slot, uint32_t epoch, bool doubts)
{
    writer->doubts = doubts;
    writer->slot = slot;
    writer->epoch = epoch;
}

void rn_script_writer_free(rn_script_writer *writer)
{
    if (!writer)
        return;
    g_free(writer->prefix);
    g_free(writer->key_start);
    rn_set_destroy(&writer->keys);
    rn_set_destroy(&writer->limits);
    rn_set_destroy(&writer->ledger_ids);
    g_string_free(writer->name, TRUE);
    g_string_free(writer->claims, TRUE);
    g_free(writer);
}

static uint32_t add_key(rn_script_writer *writer, const rn_script_claim *claim)
{
    uint64_t hash;
    memcpy(&hash, claim->digest.bytes, sizeof hash);
    return rn_set_add(&writer->keys, &(rn_key_id){claim->digest, claim->rule_id},
                      hash ^ claim->rule_id);
}

/* Beside a key, the one that says how much of its use has been put back. */
static uint32_t add_put_back_key(rn_script_writer *writer, const rn_script_claim *claim)
{
    return add_key(writer, &(rn_script_claim){.digest = claim->digest, .rule_id = ~claim->rule_id});
}

static uint32_t add_side_key(rn_script_writer *writer, const rn_script_claim *claim, uint64_t id)
{
    return GUINT32_TO_LE(
        add_key(writer, &(rn_script_claim){.digest = claim->digest, .rule_id = id}));
}

/* Those that hold strings. */
static void add_annex_keys(rn_script_writer *writer, const rn_script_claim *claim,
                           rn_wire_annex *sent)
{
    const rn_annex *annex = claim->annex;
    if (rn_reserves(annex))
        sent->book_key = add_side_key(writer, claim, rn_side_id(claim->rule_id, RN_BOOKS));
    if (rn_reserves(annex) && annex->reserve.name)
        sent->reservation_key = add_side_key(writer, claim, annex->reserve.name);
    if (!rn_is_fair(annex))
        return;
    sent->shares_key = add_side_key(writer, claim, rn_side_id(claim->rule_id, RN_SHARES));
    sent->tenant_key =
        add_side_key(writer, claim, rn_side_id(claim->rule_id, RN_TENANTS) ^ annex->fair.tenant);
}

static uint32_t add_ledger_key(rn_script_writer *writer, const rn_script_claim *claim)
{
    return add_key(writer,
                   &(rn_script_claim){.digest = claim->digest, .rule_id = claim->ledger->id});
}

/* Keys that hold strings go first, for one MGET to read. Returns how many there are. */
static uint32_t add_records(rn_script_writer *writer, rn_script_job *const *jobs, size_t job_count)
{
    for (size_t i = 0; i < job_count; i++) {
        for (size_t j = 0; j < jobs[i]->claim_count; j++) {
            const rn_script_claim *claim = jobs[i]->claims[j];
            if (!rn_algorithm_of(claim->algorithm)->list)
                add_key(writer, claim);
            if (jobs[i]->mend == RN_MEND_PUT_BACK)
                add_put_back_key(writer, claim);
            if (claim->ledger)
                add_ledger_key(writer, claim);
            if (claim->annex)
                add_annex_keys(writer, claim, &(rn_wire_annex){0});
        }
    }
    return writer->keys.count;
}

/* The least use, in the scale of the algorithm's rn_finish, at which answers are degraded. */
static void set_degrading(rn_wire_limit *sent, ration_algorithm algorithm, const rn_limit *limit)
{
    bool is_scaled = rn_algorithm_of(algorithm)->scales_use;
    rn_wide size = (rn_wide)limit->burst * (is_scaled ? (uint64_t)limit->period : 1);
    rn_wide least = rn_divide_up(size * limit->degrade_ppm, RN_WHOLE_PPM);
    sent->flags |= RN_WIRE_DEGRADES;
    sent->degrade_high = rn_number_of((double)((uint64_t)(least / RN_WIRE_WORD)));
    sent->degrade_low = rn_number_of((double)(least % RN_WIRE_WORD));
}

static void set_windows(rn_wire_limit *sent, const rn_limit *limit, int64_t earliest,
                        int64_t latest)
{
    rn_window first = rn_window_at(limit, earliest);
    int64_t next_end = latest < first.end ? first.end : rn_window_at(limit, latest).end;
    sent->window_start = rn_number_of((double)first.start);
    sent->window_end = rn_number_of((double)first.end);
    sent->next_window_end = rn_number_of((double)next_end);
}

static double span_of(const rn_limit *limit)
{
    return (double)limit->burst * (double)limit->period +
           (double)limit->max_delay * (double)limit->count;
}

static double own_of(const rn_script_claim *claim)
{
    if (rn_is_bucket(claim->algorithm))
        return (double)claim->limit->home_period;
    return claim->limit->anchor_varies ? (double)claim->limit->anchor : -1;
}

static uint32_t add_limit(rn_script_writer *writer, const rn_script_job *job,
                          const rn_script_claim *claim, int64_t redis_now)
{
    const rn_limit *limit = claim->limit;
    bool stores_ends = rn_algorithm_of(claim->algorithm)->stores_ends;
    int64_t reach = claim->block_for + limit->hold_for + (stores_ends ? 2 * limit->period : 0);
    rn_wire_limit sent = {
        .algorithm = (uint8_t)claim->algorithm,
        .flags = (claim->shadow ? RN_WIRE_SHADOW : 0) | (claim->any_of ? RN_WIRE_ANY_OF : 0) |
                 (claim->peeks ? RN_WIRE_PEEKS : 0) | claim->overdraft * RN_WIRE_OVERDRAFT |
                 (job->starts_no_block ? RN_WIRE_STARTS_NO_BLOCK : 0) |
                 (limit->delay_bounds_queue ? RN_WIRE_DELAY_BOUNDS_QUEUE : 0),
        .now = rn_number_of((double)job->now),
        .count = rn_number_of((double)limit->count),
        .burst = rn_number_of((double)limit->burst),
        .period = rn_number_of((double)limit->period),
        .longest_wait = rn_number_of((double)limit->longest_wait),
        .max_delay = rn_number_of((double)limit->max_delay),
        .hold_for = rn_number_of((double)limit->hold_for),
        .block_for = rn_number_of((double)claim->block_for),
        .span = rn_number_of(span_of(limit)),
        .reach = rn_number_of((double)reach),
        .own = rn_number_of(own_of(claim))};
    if (limit->degrade_ppm)
        set_degrading(&sent, claim->algorithm, limit);
    if (limit->calendar_window && job->now >= 0)
        set_windows(&sent, limit, job->now, job->now);
    else if (limit->calendar_window)
        set_windows(&sent, limit, redis_now - CLOCK_DOUBT_US, redis_now + CLOCK_DOUBT_US);
    uint64_t hash = limit->count + 31 * limit->burst + (uint64_t)(limit->period + job->now) +
                    (uint64_t)limit->anchor / G_USEC_PER_SEC;
    return rn_set_add(&writer->limits, &sent, hash);
}

static uint8_t op_of(const rn_script_job *job)
{
    static const uint8_t ops[] = {
        [RATION_CHECK] = RN_WIRE_CHECK,   [RATION_PEEK] = RN_WIRE_PEEK,
        [RATION_CHARGE] = RN_WIRE_CHARGE, [RATION_REFUND] = RN_WIRE_REFUND,
        [RATION_RESET] = RN_WIRE_RESET,   [RATION_RELEASE] = RN_WIRE_RELEASE,
        [RATION_REPORT] = RN_WIRE_REPORT, [RATION_SETTLE] = RN_WIRE_SETTLE,
        [RATION_RENEW] = RN_WIRE_RENEW,   [RATION_PAUSE] = RN_WIRE_PAUSE};
    if (job->mend)
        return (uint8_t)(RN_WIRE_MENDS + job->mend - RN_MEND_BLOCK);
    if (job->op == RATION_CHECK && job->vetoed)
        return RN_WIRE_VETOED;
    return job->op == RATION_REFUND && job->undo ? RN_WIRE_UNDO : ops[job->op];
}

static void add_details(rn_script_writer *writer, const rn_script_job *job,
                        const rn_script_claim *claim)
{
    uint64_t extra = job->mend == RN_MEND_PUT_BACK ? add_put_back_key(writer, claim) : claim->extra;
    if (claim->overdraft)
        extra = rn_overdraft_ceiling(claim->limit);
    rn_wire_details details = {.extra = rn_number_of((double)extra),
                               .charged_at = rn_number_of((double)claim->charged_at),
                               .drained_after = rn_number_of((double)claim->outcome.reset_after)};
    memcpy(details.hold, rn_script_claim_hold(claim, &job->hold), sizeof details.hold);
    g_string_append_len(writer->claims, (const char *)&details, sizeof details);
}

static void append_sized(GString *out, const void *start, size_t size, ration_text rest)
{
    uint32_t total = GUINT32_TO_LE((uint32_t)(size + rest.size));
    g_string_append_len(out, (const char *)&total, sizeof total);
    g_string_append_len(out, start, (gssize)size);
    if (rest.size)
        g_string_append_len(out, rest.data, (gssize)rest.size);
}

static void add_ledger(rn_script_writer *writer, const rn_script_claim *claim)
{
    const rn_ledger_terms *terms = claim->ledger;
    rn_period given = terms->given ? *terms->given : (rn_period){0};
    rn_wire_ledger sent = {(uint8_t)terms->action,
                           terms->label.data != NULL,
                           GUINT32_TO_LE(add_ledger_key(writer, claim)),
                           GUINT32_TO_LE(rn_set_add(&writer->ledger_ids, &terms->id, terms->id)),
                           claim->digest,
                           .keep = rn_number_of((double)terms->keep_us),
                           .limit = rn_number_of((double)terms->limit),
                           .window_start = rn_number_of((double)terms->window.start),
                           .window_end = rn_number_of((double)terms->window.end),
                           .start = rn_number_of((double)given.start),
                           .end = rn_number_of((double)given.end),
                           .first_start = rn_number_of((double)given.first_start),
                           .last = rn_number_of((double)given.last),
                           .total = rn_number_of((double)given.total),
                           .reached = rn_number_of((double)given.reached),
                           .confirmed = rn_number_of((double)given.confirmed),
                           .used = rn_number_of((double)terms->given_used)};
    for (size_t i = 0; i < RN_MOST_SHARES && terms->limit > 0; i++) {
        rn_wide units =
            rn_divide_up((rn_wide)(uint64_t)terms->limit * terms->shares[i], RN_WHOLE_PPM);
        sent.shares[i].share = GUINT32_TO_LE(terms->shares[i]);
        sent.shares[i].units = rn_number_of((double)(uint64_t)units);
    }
    append_sized(writer->claims, &sent, sizeof sent, terms->label);
}

static void add_memo(rn_script_writer *writer, const rn_memo *memo)
{
    rn_wire_memo sent = {(uint8_t)memo->action,
                         (uint8_t)memo->op,
                         GUINT64_TO_LE(memo->variant),
                         rn_number_of((double)memo->life_us),
                         rn_number_of((double)memo->delay_us),
                         memo->hold,
                         GUINT32_TO_LE(memo->epoch)};
    append_sized(writer->claims, &sent, sizeof sent, (ration_text){0});
}

static void add_annex(rn_script_writer *writer, const rn_script_claim *claim)
{
    const rn_annex *annex = claim->annex;
    const rn_growth *growth = annex->growth;
    rn_late_terms late = annex->late ? *annex->late : (rn_late_terms){0};
    rn_pause pause = annex->pause;
    rn_wire_annex sent = {rn_script_claim_has_counter(claim),
                          annex->late != NULL,
                          late.block_count,
                          .weight = GUINT32_TO_LE(annex->fair.weight),
                          .tenant = rn_number_of((double)(annex->fair.tenant % RN_WIRE_WORD)),
                          .reserve_for = rn_number_of((double)annex->reserve.hold_for),
                          .estimate = rn_number_of((double)late.estimate),
                          .lag = rn_number_of((double)late.lag),
                          .pause_for = rn_number_of((double)pause.end),
                          .refill = rn_number_of((double)pause.refill),
                          .forgive_after = rn_number_of(
                              (double)(growth ? growth->forgive_after : late.forgiven_after))};
    add_annex_keys(writer, claim, &sent);
    if (rn_is_fair(annex) && rn_holds_slots(claim->algorithm))
        sent.slots_key = add_side_key(
            writer, claim, rn_side_id(claim->rule_id, RN_TENANT_SLOTS) ^ annex->fair.tenant);
    rn_number lengths[RN_MOST_BLOCK_LENGTHS];
    size_t count = growth ? growth->count : 0;
    for (size_t i = 0; i < count; i++)
        lengths[i] = rn_number_of((double)growth->lengths[i]);
    append_sized(writer->claims, &sent, sizeof sent,
                 (ration_text){(const char *)lengths, count * sizeof *lengths});
}

static void add_job(rn_script_writer *writer, const rn_script_job *job, int64_t redis_now)
{
    bool is_quick = rn_has_short_cut(job);
    size_t start = writer->claims->len;
    for (size_t i = 0; i < job->claim_count; i++) {
        const rn_script_claim *claim = job->claims[i];
        bool has_details = job->undo || job->mend || claim->extra || claim->overdraft ||
                           claim->ledger || claim->memo || claim->annex ||
                           rn_algorithm_of(claim->algorithm)->names_entries;
        rn_wire_claim sent = {.op = op_of(job),
                              .parts = (is_quick ? RN_WIRE_HAS_SHORT_CUT : 0) |
                                       (has_details ? RN_WIRE_HAS_DETAILS : 0) |
                                       (claim->annex ? RN_WIRE_HAS_ANNEX : 0) |
                                       (claim->ledger ? RN_WIRE_HAS_LEDGER : 0) |
                                       (claim->memo ? RN_WIRE_HAS_MEMO : 0),
                              .job_size = GUINT32_TO_LE(i == 0 ? (uint32_t)job->claim_count : 0),
                              .key = GUINT32_TO_LE(add_key(writer, claim)),
                              .limit = GUINT32_TO_LE(add_limit(writer, job, claim, redis_now)),
                              .cost = rn_number_of((double)claim->cost)};
        g_string_append_len(writer->claims, (const char *)&sent, sizeof sent);
        if (is_quick) {
            rn_wire_short_cut cut = rn_short_cut_of(job, claim, redis_now);
            g_string_append_len(writer->claims, (const char *)&cut, sizeof cut);
        }
        if (has_details)
            add_details(writer, job, claim);
        if (claim->ledger)
            add_ledger(writer, claim);
        if (claim->memo)
            add_memo(writer, claim->memo);
        if (claim->annex)
            add_annex(writer, claim);
    }
    char *claims = writer->claims->str;
    if (is_quick && writer->run_start != SIZE_MAX &&
        rn_join_run(claims + writer->run_start, claims + start, job->claim_count))
        g_string_truncate(writer->claims, start);
    else
        writer->run_start = is_quick ? start : SIZE_MAX;
}

/* GString's own printf would allocate. */
static void start_bulk(GString *out, size_t size)
{
    char line[32];
    g_string_append_len(out, line, g_snprintf(line, sizeof line, "$%zu\r\n", size));
}

static void append_bulk(GString *out, const char *start, const char *rest)
{
    start_bulk(out, strlen(start) + strlen(rest));
    g_string_append(g_string_append(g_string_append(out, start), rest), "\r\n");
}

static uint32_t count_keys(const rn_script_writer *writer)
{
    return writer->keys.count + 2 * writer->ledger_ids.count + (writer->epoch >= 0);
}

static void append_keys(const rn_script_writer *writer, GString *out)
{
    char count[16];
    g_snprintf(count, sizeof count, "%" PRIu32, count_keys(writer));
    append_bulk(out, count, "");
    const rn_key_id *keys = (const void *)writer->keys.items->str;
    for (size_t i = 0; i < writer->keys.count; i++) {
        g_string_append(out, writer->key_start);
        rn_append_key_name(out, &keys[i]);
        g_string_append(out, "\r\n");
    }
    const uint64_t *ledger_ids = (const void *)writer->ledger_ids.items->str;
    for (size_t left = 2 * (size_t)writer->ledger_ids.count; left-- > 0;) {
        rn_append_index_name(g_string_truncate(writer->name, 0), writer->slot, ledger_ids[left / 2],
                             left % 2 == 0);
        append_bulk(out, writer->prefix, writer->name->str);
    }
    if (writer->epoch >= 0)
        append_bulk(out, writer->prefix, rn_epoch_name_of(writer->slot).text);
}

static void append_argument(const rn_script_writer *writer, const rn_wire_header *header,
                            GString *out)
{
    const GString *limits = writer->limits.items;
    size_t size = limits->len;
    while (size && limits->str[size - 1] == 0)
        size--;
    start_bulk(out, sizeof *header + writer->claims->len + size);
    g_string_append_len(out, (const char *)header, sizeof *header);
    g_string_append_len(out, writer->claims->str, (gssize)writer->claims->len);
    g_string_append_len(out, limits->str, (gssize)size);
    g_string_append(out, "\r\n");
}

static bool is_lone(const rn_script_writer *writer, rn_script_job *const *jobs, size_t job_count)
{
    return job_count == 1 && jobs[0]->claim_count == 1 && rn_has_short_cut(jobs[0]) &&
           jobs[0]->now < 0 && writer->epoch > 0 && !writer->doubts;
}

size_t rn_script_write(rn_script_writer *writer, rn_script_job *const *jobs, size_t job_count,
                       int64_t redis_now, int64_t redis_deadline, GString *out)
{
    size_t claim_count = 0, ledger_count = 0, side_count = 0;
    for (size_t i = 0; i < job_count; i++) {
        claim_count += jobs[i]->claim_count;
        for (size_t j = 0; j < jobs[i]->claim_count; j++) {
            ledger_count += jobs[i]->claims[j]->ledger != NULL;
            side_count += jobs[i]->claims[j]->annex ? RN_SIDE_COUNT : 0;
        }
    }
    rn_set_restart(&writer->keys, 2 * claim_count + ledger_count + side_count);
    rn_set_restart(&writer->ledger_ids, ledger_count);
    rn_set_restart(&writer->limits, claim_count);
    g_string_truncate(writer->claims, 0);
    writer->run_start = SIZE_MAX;

    uint32_t record_count = add_records(writer, jobs, job_count);
    for (size_t i = 0; i < job_count; i++)
        add_job(writer, jobs[i], redis_now);
    g_string_append_c(writer->claims, (char)RN_WIRE_END);

    append_keys(writer, out);
    rn_wire_header header = {.deadline = rn_number_of((double)redis_deadline),
                             .epoch = rn_number_of((double)writer->epoch),
                             .is_lone = is_lone(writer, jobs, job_count),
                             .doubts = writer->doubts,
                             .record_count = GUINT32_TO_LE(record_count),
                             .limits_offset =
                                 GUINT32_TO_LE((uint32_t)(sizeof header + writer->claims->len))};
    append_argument(writer, &header, out);
    return count_keys(writer) + 2;
}

size_t rn_heartbeat_write(rn_script_writer *writer, uint64_t node_id, rn_beat beat,
                          int64_t redis_now, GString *out)
{
    char id[17], now_ms[24];
    g_snprintf(now_ms, sizeof now_ms, "%" PRId64, redis_now / 1000);
    g_snprintf(id, sizeof id, "%016" PRIx64, node_id);
    append_bulk(out, "2", "");
    append_bulk(out, writer->prefix, RN_NODES_NAME);
    append_bulk(out, writer->prefix, RN_NEWER_NODES_NAME);
    append_bulk(out, id, "+");
    append_bulk(out, (char[]){(char)('0' + beat), '\0'}, "");
    append_bulk(out, now_ms, "");
    return 6;
}
