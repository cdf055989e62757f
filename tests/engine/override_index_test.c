/* What the public functions do not show of overrides: their stored form, the limit, and races. */
#include "engine/engine.h"
#include "support/random.h"

#include "fixture.h"

#define POLICY "rules: [{name: user, key: [user], limit: 2/day}]"
#define HOUR_US (RATION_HOUR / 1000)

static ration_status set(int user, ration_override_terms terms)
{
    g_autofree char *value = g_strdup_printf("%d", user);
    ration_attribute attribute = {ration_text_of("user"), ration_text_of(value)};
    ration_override_key key = {.rule = "user", .attributes = &attribute, .attribute_count = 1};
    return terms.duration_us ? ration_engine_set_override(engine, &key, &terms, NULL, NULL)
                             : ration_engine_remove_override(engine, &key, NULL, NULL);
}

static ration_status ban(int user, int hours)
{
    return set(user, (ration_override_terms){RATION_OVERRIDE_BAN, .duration_us = hours * HOUR_US});
}

static ration_status lift(int user)
{
    return set(user, (ration_override_terms){0});
}

/* Format 1, which stores hold: it must load in every later version. */
#define STORED                                                                                     \
    "('9c49e97459f3c394cea3878a334b240469d159ff840b6434', 'limit', 5, 7, 86400000000, 0, "         \
    "3600000000, 'user', 'user=1', '5/day', \"é\\n'\\\"\")"

TEST(the_stored_form_loads_and_damage_is_left_out)
{
    start(POLICY);
    set(1, (ration_override_terms){RATION_OVERRIDE_LIMIT, "5/day", 7, HOUR_US, .note = "é\n'\""});
    rn_records *records = engine->overrides.records;
    g_auto(rn_record_page) page = {0};
    char *error;
    records->changes(records, RN_OVERRIDES_COLLECTION, 0, &page, &error);
    assert_string_equal(((rn_record *)page.records->pdata[0])->text, STORED);
    assert_int_equal(lift(1), RATION_OK);

    rn_override *read = rn_override_read(STORED);
    rn_override_index_set(&engine->overrides.index, &read->id, read);
    assert_int_equal(check("user", 1)->remaining, 6);
    assert_null(rn_override_read("('a', 1)"));
    assert_null(rn_override_read("\xff"));
    assert_null(rn_override_read(STORED " "));
    for (size_t size = 0; size < strlen(STORED); size++) {
        g_autofree char *start = g_strndup(STORED, size);
        assert_null(rn_override_read(start));
    }
    stop();
}

TEST(every_character_is_read_as_it_was_written)
{
    rn_override figures = {.effect = {.period = -1, .expires_us = 1}};
    for (gunichar first = 1; first < 0x110000; first += 0x100) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (gunichar character = first; character < first + 0x100; character++) {
            if (g_unichar_validate(character))
                g_string_append_unichar(text, character);
        }
        g_autofree rn_override *made =
            rn_override_new(&figures, (const char *[]){"\"", text->str, "\\", "'"});
        g_autofree char *stored = rn_override_write(made);
        g_autofree rn_override *read = rn_override_read(stored);
        assert_non_null(read);
        assert_int_equal(read->effect.period, -1);
        assert_int_equal(read->size, made->size);
        assert_memory_equal(read->texts, made->texts, made->size - sizeof *made);
    }
}

TEST(at_the_limit_only_one_more_is_refused)
{
    start(POLICY);
    assert_int_equal(engine->overrides.most, 1000000);
    engine->overrides.most = 2;
    assert_int_equal(ban(1, 1), RATION_OK);
    assert_int_equal(ban(2, 1), RATION_OK);
    assert_int_equal(ban(3, 1), RATION_ERROR_FULL);
    assert_true(check("user", 3)->allowed);
    assert_int_equal(ban(2, 2), RATION_OK);
    assert_int_equal(lift(1), RATION_OK);
    assert_int_equal(ban(3, 1), RATION_OK);
    now_ns = RATION_HOUR;
    assert_int_equal(ban(4, 1), RATION_OK);
    assert_int_equal(ban(5, 1), RATION_ERROR_FULL);
    stop();
}

TEST(once_the_last_has_expired_decisions_look_for_none)
{
    start(POLICY);
    ban(1, 1);
    assert_true(rn_has_overrides(&engine->overrides.index));
    now_ns = RATION_HOUR;
    ration_engine_tidy(engine);
    assert_false(rn_has_overrides(&engine->overrides.index));
    stop();
}

static atomic_bool is_changing;

static void *keep_changing(void *context G_GNUC_UNUSED)
{
    for (int round = 0; round < 5000; round++) {
        ban(0, 1 + round % 3);
        ban(1 + round % 50, 1);
        lift(1 + (round + 25) % 50);
    }
    is_changing = false;
    return NULL;
}

TEST(a_ban_that_is_being_replaced_never_lapses)
{
    start(POLICY);
    ban(0, 1);
    is_changing = true;
    pthread_t changer;
    pthread_create(&changer, NULL, keep_changing, NULL);
    size_t lapses = 0;
    for (uint64_t other = 0; is_changing; other++) {
        lapses += check("user", 0)->reason != RATION_REASON_BLOCKED;
        check("user", other % 51);
    }
    pthread_join(changer, NULL);
    assert_int_equal(lapses, 0);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_form_loads_and_damage_is_left_out),
        cmocka_unit_test(every_character_is_read_as_it_was_written),
        cmocka_unit_test(at_the_limit_only_one_more_is_refused),
        cmocka_unit_test(once_the_last_has_expired_decisions_look_for_none),
        cmocka_unit_test(a_ban_that_is_being_replaced_never_lapses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
