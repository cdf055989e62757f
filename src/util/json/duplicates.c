#include "util/json/duplicates.h"

#include <stdlib.h>

/* Up to so many members, comparing pairs is quick enough, and takes no memory. */
#define MOST_PAIRED RATION_MAX_ATTRIBUTES

static rn_json *next_of(rn_json *member)
{
    return member->next ? member + member->next : NULL;
}

static bool has_equal_pair(const rn_json *object)
{
    uint64_t seen = 0;
    for (const rn_json *one = rn_json_first(object); one; one = rn_json_next(one)) {
        uint64_t bit = rn_json_name_bit(one->name);
        for (const rn_json *earlier = rn_json_first(object); seen & bit && earlier != one;
             earlier += earlier->next) {
            if (rn_text_equal(earlier->name, one->name))
                return true;
        }
        seen |= bit;
    }
    return false;
}

static int by_name_and_place(const void *a, const void *b)
{
    const rn_json *left = *(rn_json *const *)a, *right = *(rn_json *const *)b;
    int order = strcmp(left->name.data, right->name.data);
    return order ? order : (left > right) - (left < right);
}

/* Leaves `later` without a name. */
static void move_value(rn_json *later, rn_json *earlier)
{
    earlier->text = later->text;
    earlier->type = later->type;
    earlier->count = later->count;
    earlier->first = later->first ? later->first + (uint32_t)(later - earlier) : 0;
    later->name.data = NULL;
}

static void drop_nameless(rn_json *object)
{
    rn_json *kept = object + object->first;
    for (rn_json *member = next_of(kept); member; member = next_of(member)) {
        if (member->name.data) {
            kept->next = (uint32_t)(member - kept);
            kept = member;
        } else {
            object->count--;
        }
    }
    kept->next = 0;
}

bool rn_json_merge_duplicates(rn_json *object)
{
    size_t count = object->count;
    if (count <= MOST_PAIRED && !has_equal_pair(object))
        return false;
    rn_json **sorted = g_new(rn_json *, count);
    rn_json *member = object + object->first;
    for (size_t i = 0; i < count; i++, member += member->next)
        sorted[i] = member;
    qsort(sorted, count, sizeof(rn_json *), by_name_and_place);
    for (size_t i = 1, first = 0; i < count; i++) {
        if (rn_text_equal(sorted[i]->name, sorted[first]->name))
            move_value(sorted[i], sorted[first]);
        else
            first = i;
    }
    g_free(sorted);
    drop_nameless(object);
    return object->count < count;
}
