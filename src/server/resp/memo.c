/* Entries alternate with finished replies, which handlers write straight into the memo. The last
 * entry is open: it is filled in when it is known what follows those replies. */
#include "server/resp/memo.h"

static inline void open_entry(resp_call *call)
{
    static const resp_deferred empty;
    call->open_entry = call->out->len;
    text_append_bytes(call->out, &empty, sizeof empty);
}

static inline resp_deferred *close_entry(resp_call *call)
{
    resp_deferred *entry = (resp_deferred *)(call->out->str + call->open_entry);
    entry->written_size = call->out->len - call->open_entry - sizeof *entry;
    return entry;
}

void resp_memo_begin(resp_call *call, decision_round *round)
{
    call->out = round->memo;
    call->requests = &round->requests;
    open_entry(call);
}

void resp_defer(resp_call *call, resp_writer *write, size_t decision_count, int64_t detail)
{
    resp_deferred *entry = close_entry(call);
    entry->write = write;
    entry->decision_count = (uint32_t)decision_count;
    entry->version = call->client->version;
    entry->detail = detail;
    open_entry(call);
}

void resp_memo_end(resp_call *call)
{
    close_entry(call);
}

bool resp_memo_write(const decision_round *round, resp_cursor *cursor, GString *out)
{
    const char *at = round->memo->str + cursor->entry;
    for (size_t first = cursor->decision;;) {
        const resp_deferred *entry = (const resp_deferred *)at;
        if (first + entry->decision_count > round->decided_count) {
            *cursor = (resp_cursor){(size_t)(at - round->memo->str), first};
            return false;
        }
        at += sizeof *entry;
        if (entry->written_size)
            text_append_bytes(out, at, entry->written_size);
        at += entry->written_size;
        if (!entry->write)
            return true;
        entry->write(entry, round, first, out);
        first += entry->decision_count;
    }
}
