/* A request as a policy sees it: checked, with each attribute worked out when first needed. */
#ifndef RATION_POLICY_REQUEST_H
#define RATION_POLICY_REQUEST_H

#include "policy/value.h"

typedef struct rn_cached_value {
    uint64_t request_number; /* of the request that `value` belongs to */
    rn_value value;

    /* For the `row_holder` of tables.h. */
    uint64_t row_request_number;
    ration_text columns;
    GString *row_room;
} rn_cached_value;

/* Start from zero, and reuse it. */
typedef struct rn_values {
    const ration_request *request;
    const struct rn_row_source *rows; /* the policy's */
    uint64_t request_number;
    rn_cached_value *cache; /* one for each of the policy's attributes */
    size_t cache_size;

    /* For an operator's question, never for a client's request: a derived attribute that is given
     * stands, unless something that it derives from is given too. */
    bool takes_derived;

    unsigned way;        /* the doubts for which twins stand in */
    size_t reading_size; /* the bytes that the request's readings take */
    rn_address_room address_key;
} rn_values;

/* A proxy's headers may tell of a check in two ways, either of which may be the client's lie. Its
 * last attributes are then twins, whose names have this byte in front. */
#define RN_TWIN_MARK '\x01'

/* What is in doubt. Twins of one kind come from one header, and so stand in together. */
enum {
    RN_DOUBT_TARGET = 1, /* the path, and the query's parameters */
    RN_DOUBT_METHOD = 2,
    RN_DOUBT_HOST = 4
};

static inline unsigned rn_doubt_about(ration_text name)
{
    if (rn_text_is(name, "method"))
        return RN_DOUBT_METHOD;
    return rn_text_is(name, "host") ? RN_DOUBT_HOST : RN_DOUBT_TARGET;
}

/* Of a checked request. */
static inline unsigned rn_doubts_of(const ration_request *request)
{
    unsigned doubts = 0;
    for (size_t i = request->attribute_count;
         i-- > 0 && G_UNLIKELY(request->attributes[i].name.data[0] == RN_TWIN_MARK);)
        doubts |= rn_doubt_about(rn_text_after(request->attributes[i].name, 1));
    return doubts;
}

/* Turns to another way of reading the same request. */
static inline void rn_values_turn(rn_values *values, unsigned way)
{
    values->request_number += way != values->way;
    values->way = way;
}

#define RN_ERROR_SIZE 512

/* Writes a printf-style error and returns false. */
bool rn_refuse(char error[RN_ERROR_SIZE], const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether the request is well-formed, whatever the policy. */
bool rn_request_check(const ration_request *request, char error[RN_ERROR_SIZE]);

/* Turns to a checked request. */
void rn_values_begin(rn_values *values, const ration_policy *policy, const ration_request *request);
void rn_values_clear(rn_values *values);

/* The bytes by which it has grown. */
size_t rn_values_room(const rn_values *values);

/* The text that `takes_derived` lets stand for a derived attribute, or NULL. */
const ration_text *rn_values_stand_in(const rn_values *values, const rn_attribute *attribute);

/* What a derived attribute's source has for it, before any default. Its `by` is worked out. */
ration_text rn_values_derive(rn_values *values, const rn_attribute *attribute);

void rn_values_work_out(rn_values *values, const rn_attribute *attribute);

/* Whether the request itself gives the attribute, or what that derives from. */
bool rn_values_are_given(const rn_values *values, const rn_attribute *attribute);

/* For naming a key: whether the request gives the attribute or something that it derives from. An
 * address may then be a network, as key_text.h shows it. */
bool rn_values_name_key_part(rn_values *values, const rn_attribute *attribute);

/* After lookups, defaults and normalising. It lasts until the next rn_values_begin. */
static inline const rn_value *rn_values_get(rn_values *values, const rn_attribute *attribute)
{
    const rn_cached_value *cached = &values->cache[attribute->index];
    if (cached->request_number != values->request_number)
        rn_values_work_out(values, attribute);
    return &cached->value;
}

#endif
