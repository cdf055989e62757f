#include "store/redis/standby/repeats.h"

#include "store/redis/standby/share.h"

void rn_repeats_before(rn_backlog *backlog, const rn_script_job *job)
{
    rn_memo *memo = job->claims[0]->memo;
    rn_blob_place place;
    rn_blob_open(&place, backlog->links.memos->table, job->claims[0]->hash,
                 job->now >= 0 ? job->now : rn_backlog_now_us(backlog));
    if (!job->undo && memo->action != RN_MEMO_ADOPT && rn_memo_look(&place, memo))
        memo->action = RN_MEMO_ADOPT;
    rn_blob_close(&place);
}

/* No lock is held while the other claims are decided, as this thread alone decides for Redis. */
static void stand_in(rn_backlog *backlog, const rn_script_job *job, int64_t now_us)
{
    rn_script_claim *claim = job->claims[0];
    rn_memo *memo = claim->memo;
    rn_blob_place place;
    rn_blob_open(&place, backlog->links.memos->table, job->claims[0]->hash, now_us);
    if (memo->action != RN_MEMO_ADOPT && !job->undo)
        rn_memo_look(&place, memo);
    rn_blob_close(&place);
    rn_script_job rest = *job;
    if (memo->is_repeat) {
        rest.op = rn_repeated_op(job->op);
        rest.vetoed = false;
    }
    claim->charged = rn_share_decide(backlog, &rest) && !memo->is_repeat && !job->undo;
    claim->failed = false;
    claim->stood_in = true;
}

void rn_repeats_after(rn_backlog *backlog, const rn_script_job *job, uint32_t epoch, int64_t now_us)
{
    const rn_script_claim *claim = job->claims[0];
    rn_memo *memo = claim->memo;
    if (claim->failed)
        stand_in(backlog, job, now_us);
    else if (!memo->is_repeat)
        rn_share_decide(backlog, job); /* for a key whose value is damaged */
    bool was_lost = memo->is_repeat && !memo->is_pending && memo->epoch && memo->epoch != epoch;
    bool is_adopted = (memo->action == RN_MEMO_ADOPT || was_lost) && !claim->stood_in;
    memo->epoch = epoch;
    rn_blob_place place;
    rn_blob_open(&place, backlog->links.memos->table, job->claims[0]->hash, now_us);
    if (job->undo)
        rn_memo_undo(&place, memo);
    else if (claim->charged || is_adopted || memo->action == RN_MEMO_CONFIRM ||
             memo->action == RN_MEMO_SPEND)
        rn_memo_write(backlog->links.memos, &place, memo, is_adopted ? &memo->hold : &job->hold,
                      claim->stood_in);
    rn_blob_close(&place);
}
