/* The argument and the reply of the script, which its Lua modules read and write.
 * The argument is a header, the claims of each job, RN_WIRE_END and the limits, without the
 * zeros at the end, as Redis hashes each byte. The reply is a
 * head, and then an answer or a record for each claim. All is little-endian, and large numbers are
 * doubles, which is what Lua has. */
#ifndef RATION_STORE_REDIS_SCRIPT_WIRE_H
#define RATION_STORE_REDIS_SCRIPT_WIRE_H

#include "store/redis/script/script.h"

#define RN_PACKED __attribute__((packed))
#define RN_LATE_REPLY "late"
#define RN_WIRE_WORD (UINT64_C(1) << 52) /* as in constants.lua */

typedef struct RN_PACKED rn_number {
    uint64_t bits;
} rn_number;

static inline rn_number rn_number_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (rn_number){GUINT64_TO_LE(bits)};
}

static inline double rn_number_value(rn_number number)
{
    uint64_t bits = GUINT64_FROM_LE(number.bits);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

typedef struct RN_PACKED rn_wire_header {
    rn_number deadline;
    rn_number epoch;       /* expected in the last key; 0 for any, and -1 if there is no such key */
    uint8_t is_lone;       /* one claim with a short cut, in Redis's time and an undoubted epoch */
    uint8_t doubts;        /* whether that key was written by the server that gets this call */
    uint32_t record_count; /* the first keys, which are Redis strings */
    uint32_t limits_offset;
} rn_wire_header;

/* A lone check that was charged may be answered with nothing but its new record. A head never
 * starts as that does, as the first byte of so small a whole number is 0. */
typedef struct RN_PACKED rn_wire_reply_head {
    rn_number epoch, now;
} rn_wire_reply_head;

enum {
    RN_WIRE_SHADOW = 1,
    RN_WIRE_DEGRADES = 2,
    RN_WIRE_DELAY_BOUNDS_QUEUE = 4,
    RN_WIRE_ANY_OF = 8,
    RN_WIRE_PEEKS = 16,
    RN_WIRE_STARTS_NO_BLOCK = 32,
    RN_WIRE_OVERDRAFT = 64 /* times the rn_overdraft; the `extra` of its claims is the ceiling */
};

typedef struct RN_PACKED rn_wire_limit {
    uint8_t algorithm;
    uint8_t flags;
    rn_number now; /* of the job */
    rn_number count, burst, period, longest_wait;
    rn_number span;  /* roughly the greatest product of these, to tell if plain numbers will do */
    rn_number reach; /* how far from now a time that is stored may lie */
    rn_number own;   /* a bucket's home period; a window's anchor, or -1 if that never varies */
    rn_number max_delay, hold_for, block_for;
    rn_number degrade_high, degrade_low; /* the scaled use that is degraded, in 52-bit words */
    rn_number window_start, window_end, next_window_end; /* of a calendar, else 0 */
} rn_wire_limit;

enum {
    RN_WIRE_CHECK,
    RN_WIRE_VETOED,
    RN_WIRE_PEEK,
    RN_WIRE_CHARGE,
    RN_WIRE_REFUND,
    RN_WIRE_UNDO,
    RN_WIRE_RELEASE,
    RN_WIRE_RESET,
    RN_WIRE_REPORT,
    RN_WIRE_SETTLE = 10,
    RN_WIRE_RENEW,
    RN_WIRE_PAUSE,
    RN_WIRE_MENDS /* and on, as in rn_script_mend from its second value */
};

/* What follows a claim, in this order. A ledger, a memo and an annex have their size ahead of them.
 */
enum {
    RN_WIRE_HAS_DETAILS = 1,
    RN_WIRE_HAS_LEDGER = 2,
    RN_WIRE_HAS_MEMO = 4,
    RN_WIRE_HAS_ANNEX = 8,
    RN_WIRE_HAS_SHORT_CUT = 16, /* and nothing else */
    RN_WIRE_END = 255           /* in place of a claim */
};

typedef struct RN_PACKED rn_wire_claim {
    uint8_t parts, op;
    uint32_t limit; /* counted from 1, as keys are */
    rn_number cost;
    uint32_t job_size; /* in a job's first claim, else 0 */
    uint32_t key;
} rn_wire_claim;

/* A job has these for all its claims or for none. It stands for a run of jobs that differ only in
 * their keys. */
typedef struct RN_PACKED rn_wire_short_cut {
    uint32_t job_count; /* in a job's first claim */
    uint32_t step;      /* from this claim's key in one job to that in the next */
    rn_number now;
    rn_number charge, most; /* in the scale of the record: the cost, and the use that it fits on */
    union RN_PACKED {
        struct RN_PACKED {
            rn_number count, refill;
        } bucket;
        struct RN_PACKED {
            rn_number start, length; /* a start only for a fixed one, in which `now` should lie */
        } window;
    };
    uint8_t mark, algorithm; /* as its record starts */
} rn_wire_short_cut;

typedef struct RN_PACKED rn_wire_details {
    rn_number extra, charged_at, drained_after;
    uint8_t hold[sizeof(rn_hold_id)];
} rn_wire_details;

/* The label follows. */
typedef struct RN_PACKED rn_wire_ledger {
    uint8_t action, has_label;
    uint32_t key;
    uint32_t index; /* the keys that list its rule's ledgers and due ones are the 2 × index-th last
                       before the epoch's, and the next */
    rn_digest digest;
    rn_number keep, limit, window_start, window_end;
    rn_number start, end, first_start, last, total, reached, confirmed, used; /* as given */
    struct RN_PACKED {
        uint32_t share;
        rn_number units;
    } shares[RN_MOST_SHARES];
} rn_wire_ledger;

typedef struct RN_PACKED rn_wire_memo {
    uint8_t action, op;
    uint64_t variant;
    rn_number life, delay;
    rn_hold_id adopted;
    uint32_t epoch;
} rn_wire_memo;

/* The lengths of growing blocks follow. A key of 0 is none. */
typedef struct RN_PACKED rn_wire_annex {
    uint8_t has_counter, is_late, block_count;
    uint32_t book_key, reservation_key, shares_key, tenant_key, slots_key, weight;
    rn_number tenant, reserve_for, estimate, lag, pause_for, refill, forgive_after;
} rn_wire_annex;

/* What a memo's claim is answered with. */
typedef struct RN_PACKED rn_wire_recall {
    uint8_t is_written, is_repeat, is_pending;
    rn_number delay;
    rn_hold_id hold;
} rn_wire_recall;

enum {
    RN_WIRE_LIMITED = 1, /* or expired */
    RN_WIRE_BLOCKED = 2,
    RN_WIRE_PAUSED = 3, /* in place of those */
    RN_WIRE_CHARGED = 4,
    RN_WIRE_DEGRADED = 8,
    RN_WIRE_FAILED = 16,
    RN_WIRE_OVERDREW = 32, /* by `extra` */
    RN_WIRE_DUE = 64,      /* these two are of a ledger's events */
    RN_WIRE_NEWS = 128
};

/* A `delay` of -1 says that the hold was there. */
typedef struct RN_PACKED rn_wire_answer {
    uint8_t flags;
    rn_number retry_after, reset_after, delay, remaining, extra, now, blocked_for, previous;
} rn_wire_answer;

/* After an answer that has any of these. */
typedef struct RN_PACKED rn_wire_postscript {
    uint8_t mark, block_count;
    rn_number forgiven_after, paused_for, refill, refused_for;
} rn_wire_postscript;

enum {
    RN_WIRE_POSTSCRIPT = 0xF3,
    RN_WIRE_PUT_OFF = 0xF4,  /* a last byte, in place of the answers of all further jobs */
    RN_WIRE_RECORD = 0xF5,   /* which no answer starts with */
    RN_WIRE_NO_RECORD = 0xF6 /* alone, for a key that was not there */
};

/* A bucket or window as it is stored, and as a quick check found it. */
typedef struct RN_PACKED rn_wire_record {
    uint8_t mark, algorithm;
    rn_number at, numbers[4];
} rn_wire_record;

#endif
