#include "store/redis/script/short_cut.h"

static bool is_plain_bucket(const rn_limit *limit)
{
    return !limit->max_delay && !limit->delay_bounds_queue && !limit->home_period &&
           (double)limit->burst * (double)limit->period < (double)RN_WIRE_WORD / 2;
}

static bool is_plain(const rn_script_job *job, const rn_script_claim *claim)
{
    const rn_limit *limit = claim->limit;
    if (claim->block_for || claim->extra || claim->overdraft || claim->peeks || claim->ledger ||
        claim->memo || claim->annex || claim->cost == 0 || rn_never_fits(limit, claim->cost) ||
        (job->claim_count > 1 && (claim->shadow || claim->any_of)) ||
        job->now >= (int64_t)(2 * RN_WIRE_WORD) - 2 * limit->period)
        return false;
    return rn_is_bucket(claim->algorithm) ? is_plain_bucket(limit)
                                          : claim->algorithm == RATION_FIXED_WINDOW ||
                                                claim->algorithm == RATION_SLIDING_WINDOW;
}

bool rn_has_short_cut(const rn_script_job *job)
{
    bool has =
        job->claim_count && job->op == RATION_CHECK && !job->vetoed && !job->mend && !job->undo;
    for (size_t i = 0; has && i < job->claim_count; i++)
        has = is_plain(job, job->claims[i]);
    return has;
}

static double scale_of(const rn_script_claim *claim)
{
    return rn_is_bucket(claim->algorithm) ? (double)claim->limit->period : 1;
}

double rn_charge_of(const rn_script_claim *claim)
{
    return (double)claim->cost * scale_of(claim);
}

rn_wire_short_cut rn_short_cut_of(const rn_script_job *job, const rn_script_claim *claim,
                                  int64_t redis_now)
{
    const rn_limit *limit = claim->limit;
    double scale = scale_of(claim);
    rn_wire_short_cut cut = {.job_count = GUINT32_TO_LE(1),
                             .mark = RN_WIRE_RECORD,
                             .algorithm = (uint8_t)claim->algorithm,
                             .now = rn_number_of((double)job->now),
                             .charge = rn_number_of(rn_charge_of(claim)),
                             .most = rn_number_of((double)(limit->burst - claim->cost) * scale)};
    if (rn_is_bucket(claim->algorithm)) {
        cut.bucket.count = rn_number_of((double)limit->count);
        cut.bucket.refill = rn_number_of((double)limit->burst * scale / (double)limit->count);
    } else if (claim->algorithm == RATION_FIXED_WINDOW) {
        rn_window window = rn_window_at(limit, job->now >= 0 ? job->now : redis_now);
        cut.window.start = rn_number_of((double)window.start);
        cut.window.length = rn_number_of((double)(window.end - window.start));
    } else {
        cut.window.length = rn_number_of((double)limit->period);
    }
    return cut;
}

typedef struct RN_PACKED sent_claim {
    rn_wire_claim claim;
    rn_wire_short_cut cut;
} sent_claim;

/* A run of one job has no step yet, so any later key follows it. */
static bool follows(const sent_claim *first, uint32_t job_count, sent_claim next)
{
    uint32_t first_key = GUINT32_FROM_LE(first->claim.key), key = GUINT32_FROM_LE(next.claim.key);
    next.claim.key = first->claim.key;
    next.cut.job_count = first->cut.job_count;
    next.cut.step = first->cut.step;
    return (job_count == 1 ? key >= first_key
                           : key == first_key + job_count * GUINT32_FROM_LE(first->cut.step)) &&
           memcmp(first, &next, sizeof next) == 0;
}

bool rn_join_run(void *run, const void *job, size_t claim_count)
{
    sent_claim *first = run;
    const sent_claim *next = job;
    uint32_t job_count = GUINT32_FROM_LE(first->cut.job_count);
    for (size_t i = 0; i < claim_count; i++) {
        if (!follows(&first[i], job_count, next[i]))
            return false;
    }
    for (size_t i = 0; job_count == 1 && i < claim_count; i++)
        first[i].cut.step =
            GUINT32_TO_LE(GUINT32_FROM_LE(next[i].claim.key) - GUINT32_FROM_LE(first[i].claim.key));
    first->cut.job_count = GUINT32_TO_LE(job_count + 1);
    return true;
}
