/* An attribute's value in the form in which it is compared. Patterns and lookup keys get the same
 * treatment, through the same function. */
#ifndef RATION_POLICY_VALUE_H
#define RATION_POLICY_VALUE_H

#include "policy/address.h"
#include "policy/policy.h"

#define RN_MOST_READINGS 33

/* Start from zero, and reuse it: it stops allocating once it has grown to fit. */
typedef struct rn_value {
    ration_text text; /* for keys; may point into the input; an address is its rn_address_bytes */
    unsigned reading_count; /* 0 unless patterns are held against something other than `text` */
    bool is_address;
    bool is_carried; /* an IPv4 address that came inside `carrier` */
    rn_address address, carrier;

    unsigned steps;
    unsigned literal; /* the oddities of path.h that are taken as written */
    GString *rooms[2];
    struct rn_readings {
        ration_text texts[RN_MOST_READINGS];
        GString *room;
    } * readings;
} rn_value;

void rn_value_normalise(rn_value *value, const rn_attribute *attribute);

/* `input` is any bytes. Bytes that are not UTF-8 are kept as they are. */
static inline void rn_value_set(rn_value *value, const rn_attribute *attribute, ration_text input)
{
    value->text = input.size > 0 ? input : ration_text_of("");
    value->reading_count = 0;
    value->is_address = false;
    if (attribute->kind != RN_ATTRIBUTE_TEXT || attribute->fold || attribute->matches_any_case)
        rn_value_normalise(value, attribute);
}

/* What patterns are held against. Only a path that backends differ on has more than one. */
static inline size_t rn_reading_count(const rn_value *value)
{
    return MAX(value->reading_count, 1);
}

/* The first stands for any that the value does not have. */
static inline ration_text rn_reading(const rn_value *value, size_t index)
{
    if (G_LIKELY(!value->reading_count))
        return value->text;
    return value->readings->texts[index < value->reading_count ? index : 0];
}

/* HEAD runs the same code as GET. */
static inline ration_text rn_method_for_key(ration_text method)
{
    return rn_text_is(method, "head") ? ration_text_of("get") : method;
}

/* Frees the rooms. */
void rn_value_clear(rn_value *value);

/* The bytes by which it has grown. */
size_t rn_value_room(const rn_value *value);

#endif
