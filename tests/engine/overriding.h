/* Sets overrides on the fixture's engine. */
#ifndef RATION_TESTS_ENGINE_OVERRIDING_H
#define RATION_TESTS_ENGINE_OVERRIDING_H

#include "fixture.h"

#include <glib.h>

#define HOUR_US (RATION_HOUR / 1000)

static const ration_override_terms ban = {RATION_OVERRIDE_BAN, .duration_us = HOUR_US};
static GString *shown, *last_id;

/* `shown` gets the key as the override shows it, or the cause of an error. */
static ration_status set_key(ration_override_key key, ration_override_terms terms)
{
    ration_override *made;
    g_autofree char *error = NULL;
    ration_status status = ration_engine_set_override(engine, &key, &terms, &made, &error);
    g_string_assign(shown, made ? made->key : error);
    if (made)
        g_string_assign(last_id, made->id);
    ration_override_free(made);
    return status;
}

typedef struct pair_list {
    ration_attribute items[4];
    size_t count;
    char **words;
} pair_list;

/* `pairs` is "name=value name=value". */
static pair_list pairs_of(const char *pairs)
{
    pair_list list = {.words = g_strsplit_set(pairs, "= ", -1)};
    for (char **word = list.words; *word; word += 2)
        list.items[list.count++] =
            (ration_attribute){ration_text_of(word[0]), ration_text_of(word[1])};
    return list;
}

static void pair_list_clear(pair_list *list)
{
    g_strfreev(list->words);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pair_list, pair_list_clear)

static ration_status make(const char *rule, const char *pairs, ration_override_terms terms)
{
    g_auto(pair_list) given = pairs_of(pairs);
    return set_key((ration_override_key){rule, given.items, .attribute_count = given.count}, terms);
}

static ration_status remove_last(void)
{
    return ration_engine_remove_override(engine, &(ration_override_key){.id = last_id->str}, NULL,
                                         NULL);
}

static size_t total(void)
{
    ration_override_page *page;
    assert_int_equal(ration_engine_list_overrides(engine, NULL, 1, &page, NULL), RATION_OK);
    size_t count = page->total;
    ration_override_page_free(page);
    return count;
}

static int make_texts(void **state G_GNUC_UNUSED)
{
    shown = g_string_new(NULL);
    last_id = g_string_new(NULL);
    return 0;
}

static int free_texts(void **state G_GNUC_UNUSED)
{
    g_string_free(shown, TRUE);
    g_string_free(last_id, TRUE);
    return 0;
}

#endif
