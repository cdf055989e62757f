/* Holds the JSON reader to jansson, for its test and its fuzz target. */
#ifndef RATION_TESTS_JSON_AGREEMENT_H
#define RATION_TESTS_JSON_AGREEMENT_H

#include "util/json/reader.h"

#include <jansson.h>
#include <limits.h>

static inline bool is_same_scalar(const rn_json *ours, const json_t *theirs)
{
    char integer[sizeof "-9223372036854775808"];
    switch (ours->type) {
    case RN_JSON_BOOLEAN:
        return json_is_boolean(theirs) &&
               rn_text_is(ours->text, json_is_true(theirs) ? "true" : "false");
    case RN_JSON_INTEGER:
        g_snprintf(integer, sizeof integer, "%" JSON_INTEGER_FORMAT, json_integer_value(theirs));
        return json_is_integer(theirs) && rn_text_is(ours->text, integer);
    case RN_JSON_REAL:
        return json_is_real(theirs) && rn_json_number(ours) == json_real_value(theirs);
    case RN_JSON_STRING:
        return json_is_string(theirs) && ours->text.data[ours->text.size] == '\0' &&
               rn_text_equal(ours->text,
                             (ration_text){json_string_value(theirs), json_string_length(theirs)});
    default:
        return json_is_null(theirs) && ours->text.size == 0;
    }
}

/* Members must be in the same order too. */
// NOLINTNEXTLINE(misc-no-recursion): the rules bound the depth
static inline bool is_same_json(const rn_json *ours, json_t *theirs)
{
    if (ours->type != RN_JSON_LIST && ours->type != RN_JSON_OBJECT)
        return !ours->count && !rn_json_first(ours) && is_same_scalar(ours, theirs);
    bool is_list = ours->type == RN_JSON_LIST;
    if (is_list ? !json_is_array(theirs) : !json_is_object(theirs))
        return false;
    size_t count = 0;
    void *member = json_object_iter(theirs);
    for (const rn_json *part = rn_json_first(ours); part; part = rn_json_next(part), count++) {
        json_t *other = is_list ? json_array_get(theirs, count) : json_object_iter_value(member);
        const char *name = member ? json_object_iter_key(member) : "";
        if (!other || !rn_text_is(part->name, name) || strcmp(part->name.data, name) != 0 ||
            !is_same_json(part, other))
            return false;
        member = json_object_iter_next(theirs, member);
    }
    return count == ours->count && count == json_array_size(theirs) + json_object_size(theirs);
}

/* Whether both refuse the text or both read the same from it, with duplicates and without. jansson
 * overlooks a NUL after a number or a word, which is no JSON. */
static inline bool agrees_with_jansson(rn_json_reader *reader, ration_text text)
{
    bool agrees = true;
    for (int allows_duplicates = 0; allows_duplicates < 2; allows_duplicates++) {
        rn_json_rules rules = {JSON_PARSER_MAX_DEPTH, UINT_MAX, UINT_MAX, allows_duplicates};
        size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
        flags |= allows_duplicates ? 0 : JSON_REJECT_DUPLICATES;
        json_t *theirs = memchr(text.data, '\0', text.size)
                             ? NULL
                             : json_loadb(text.data, text.size, flags, NULL);
        const rn_json *ours = rn_json_read(reader, text, &rules);
        agrees &= ours && theirs ? is_same_json(ours, theirs) : !ours && !theirs;
        json_decref(theirs);
    }
    return agrees;
}

#endif
