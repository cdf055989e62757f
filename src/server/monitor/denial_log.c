#include "server/monitor/denial_log.h"

#include "server/monitor/denials.h"

static void write_key(const denied_key *key, event_logger *log)
{
    const denial_run *run = denied_key_run(key, 0);
    json_t *retry_after = run->retry_after_us == RATION_NEVER
                              ? json_null()
                              : json_real((double)run->retry_after_us / RN_SECOND_US);
    log(key->identity.is_shadow ? "would deny" : "denied",
        json_pack("{s:s, s:s, s:s, s:I, s:o}", "rule", key->identity.rule, "key",
                  key->identity.label, "reason", ration_reason_name(run->reason), "count",
                  (json_int_t)key->count, "retry_after", retry_after));
}

void denial_log_write(monitor *watching, size_t max_lines, event_logger *log)
{
    uint64_t left_out;
    g_autoptr(GPtrArray) keys = denials_take_unlogged(watching, &left_out);
    for (guint i = 0; i < keys->len; i++) {
        const denied_key *key = keys->pdata[i];
        if (i < max_lines)
            write_key(key, log);
        else
            left_out += key->count;
    }
    if (left_out)
        log("denials left out", json_pack("{s:I}", "count", (json_int_t)left_out));
}
