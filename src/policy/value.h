/* An attribute's value in the form in which it is compared. Patterns and lookup keys get the same
 * treatment, through the same function. */
#ifndef RATION_POLICY_VALUE_H
#define RATION_POLICY_VALUE_H

#include "policy/address.h"
#include "policy/policy.h"

/* Start from zero, and reuse it: it stops allocating once it has grown to fit. */
typedef struct rn_value {
    ration_text text;       /* may point into the input; an address is its rn_address_bytes */
    ration_text unresolved; /* a path that has `..`, with those left in; otherwise empty */
    bool is_address;
    rn_address address;
    GString *rooms[2];
    unsigned steps;
} rn_value;

void rn_value_normalise(rn_value *value, const rn_attribute *attribute);

/* `input` is any bytes. Bytes that are not UTF-8 are kept as they are. */
static inline void rn_value_set(rn_value *value, const rn_attribute *attribute, ration_text input)
{
    value->text = input.size > 0 ? input : ration_text_of("");
    value->unresolved.size = 0;
    value->is_address = false;
    if (attribute->fold || attribute->kind != RN_ATTRIBUTE_TEXT)
        rn_value_normalise(value, attribute);
}

/* Frees the rooms. */
void rn_value_clear(rn_value *value);

#endif
