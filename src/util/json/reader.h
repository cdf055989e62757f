/* Reads JSON where it comes in bulk: the bodies of checks, and the lines of logs. A reader that is
 * used again allocates nothing, and a value is a few words that point into its copy of the text.
 *
 * No library would do. jansson, cJSON and json-c allocate for each value. yyjson is not in Debian
 * 12. simdjson is C++, and would bring that runtime. YAJL has had no release since 2014, and jsmn
 * checks neither numbers nor UTF-8.
 *
 * It takes the texts that jansson takes: UTF-8 only, integers of 64 bits, finite reals, and no NUL
 * in a name. So a caller may ask jansson what is wrong with one that is refused. */
#ifndef RATION_UTIL_JSON_READER_H
#define RATION_UTIL_JSON_READER_H

#include "util/text/text.h"

typedef enum rn_json_type {
    RN_JSON_NULL,
    RN_JSON_BOOLEAN,
    RN_JSON_INTEGER,
    RN_JSON_REAL, /* it has a point or an exponent */
    RN_JSON_STRING,
    RN_JSON_LIST,
    RN_JSON_OBJECT
} rn_json_type;

typedef struct rn_json {
    ration_text name; /* of a member, with a NUL after it; otherwise empty */
    ration_text text; /* a string, with a NUL after it; a number or boolean as written; or empty */
    rn_json_type type;
    uint32_t count;       /* of its members or items */
    uint32_t first, next; /* how many values further on these are, or 0 */
} rn_json;

typedef struct rn_json_rules {
    unsigned max_depth;
    unsigned max_containers; /* objects and lists together */
    unsigned max_top_count;  /* of the outermost one's members or items */
    bool allows_duplicates;  /* a name then has its first place and its last value */
} rn_json_rules;

/* All zero is a new one. */
typedef struct rn_json_reader {
    char *copy;
    size_t copy_room;
    rn_json *values;
    size_t value_room;
} rn_json_reader;

/* Frees its memory, and leaves a new one. */
void rn_json_reader_clear(rn_json_reader *reader);

/* The value that is the whole text, or NULL. It lasts until the reader is next used. */
const rn_json *rn_json_read(rn_json_reader *reader, ration_text text, const rn_json_rules *rules);

/* Of an integer or a real. */
double rn_json_number(const rn_json *value);

/* The functions below take NULL for a value, and give NULL where there is none. */

static inline bool rn_json_is(const rn_json *value, rn_json_type type)
{
    return value && value->type == type;
}

static inline const rn_json *rn_json_first(const rn_json *whole)
{
    return whole && whole->first ? whole + whole->first : NULL;
}

static inline const rn_json *rn_json_next(const rn_json *part)
{
    return part && part->next ? part + part->next : NULL;
}

/* The same as rn_json_first, but only for an object, and only for a list. */
static inline const rn_json *rn_json_members(const rn_json *object)
{
    return rn_json_is(object, RN_JSON_OBJECT) ? rn_json_first(object) : NULL;
}

static inline const rn_json *rn_json_items(const rn_json *list)
{
    return rn_json_is(list, RN_JSON_LIST) ? rn_json_first(list) : NULL;
}

static inline const rn_json *rn_json_get(const rn_json *object, const char *name)
{
    ration_text wanted = ration_text_of(name);
    const rn_json *member = rn_json_members(object);
    while (member && !rn_text_equal(member->name, wanted))
        member = rn_json_next(member);
    return member;
}

static inline const char *rn_json_string(const rn_json *value)
{
    return rn_json_is(value, RN_JSON_STRING) ? value->text.data : NULL;
}

#endif
