/* One suite for the records of every store, and then what only Redis can do to them. */
#include "engine/engine.h"
#include "script/rig.h"
#include "store/local_records.h"
#include "store/redis/redis_records.h"

#include <glib/gstdio.h>

#define HOUR_US (3600 * SECOND_US)
#define HASH RIG_PREFIX "1:{things}"
#define MANY (2 * RN_RECORDS_PER_PAGE + 50)

static ration_engine *engine; /* only to make the store */
static rn_records *records;
static char *folder, *error;

/* A reader's copy of the collection, and what its last catching up took. */
static struct {
    rn_record_page page;
    GHashTable *texts;
    size_t moved, pages, full_loads;
} reader;

static int open_store(ration_engine_options options)
{
    ration_policy *policy;
    ration_policy_from_limit("1/s", &policy, NULL);
    assert_int_equal(ration_engine_new(policy, &options, &engine, NULL), RATION_OK);
    ration_policy_free(policy);
    records = engine->overrides.records;
    reader.texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return 0;
}

static int open_memory(void **state G_GNUC_UNUSED)
{
    return open_store((ration_engine_options){0});
}

static int open_file(void **state G_GNUC_UNUSED)
{
    /* In memory where there is such a folder, as each change waits for a flush. */
    folder = g_build_filename(g_access("/dev/shm", W_OK) == 0 ? "/dev/shm" : g_get_tmp_dir(),
                              "ration-records-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(g_mkdtemp(folder), "state.db", NULL);
    return open_store((ration_engine_options){.state_path = path});
}

static int open_redis(void **state G_GNUC_UNUSED)
{
    rig_command("FLUSHALL");
    g_autofree char *url = g_strconcat("unix://", rig_socket_path(), NULL);
    return open_store((ration_engine_options){
        .redis_url = url, .redis_prefix = RIG_PREFIX, .redis_timeout_us = 15 * SECOND_US});
}

static int close_store(void **state G_GNUC_UNUSED)
{
    ration_engine_free(engine);
    rn_record_page_clear(&reader.page);
    g_hash_table_destroy(reader.texts);
    rig_assert_all_expire();
    if (folder) {
        g_autofree char *path = g_build_filename(folder, "state.db", NULL);
        g_remove(path);
        g_rmdir(folder);
    }
    g_clear_pointer(&folder, g_free);
    return 0;
}

static void put_for(const char *id, const char *text, int64_t lifetime_us)
{
    int64_t now_us = g_get_real_time();
    rn_record record = {id, text, .expires_us = now_us + lifetime_us};
    assert_int_equal(records->put(records, "things", &record, now_us, &error), RATION_OK);
}

static void put(const char *id, const char *text)
{
    put_for(id, text, HOUR_US);
}

static void put_many(int count, const char *text, int64_t lifetime_us)
{
    for (int i = 0; i < count; i++) {
        g_autofree char *id = g_strdup_printf("%d", i);
        put_for(id, text, lifetime_us);
    }
}

static void remove_id(const char *id)
{
    assert_int_equal(records->remove(records, "things", id, g_get_real_time(), &error), RATION_OK);
}

static rn_record *get(const char *collection, const char *id)
{
    rn_record *record;
    assert_int_equal(records->get(records, collection, id, g_get_real_time(), &record, &error),
                     RATION_OK);
    return record;
}

static bool has(const char *id)
{
    g_autofree rn_record *record = get("things", id);
    return record != NULL;
}

static bool read_page(void)
{
    rn_record_page *page = &reader.page;
    assert_int_equal(records->changes(records, "things", g_get_real_time(), page, &error),
                     RATION_OK);
    if (page->starts_over)
        g_hash_table_remove_all(reader.texts);
    assert_in_range(page->records->len, 0, RN_RECORDS_PER_PAGE + 32);
    for (guint i = 0; i < page->records->len; i++) {
        const rn_record *record = page->records->pdata[i];
        if (record->text)
            g_hash_table_insert(reader.texts, g_strdup(record->id), g_strdup(record->text));
        else
            g_hash_table_remove(reader.texts, record->id);
    }
    reader.pages++;
    reader.moved += page->records->len;
    reader.full_loads += page->starts_over;
    return page->has_more;
}

static void catch_up(size_t full_loads, size_t count)
{
    reader.moved = reader.pages = reader.full_loads = 0;
    while (read_page())
        continue;
    assert_int_equal(reader.full_loads, full_loads);
    assert_int_equal(g_hash_table_size(reader.texts), count);
}

static const char *seen(const char *id)
{
    const char *text = g_hash_table_lookup(reader.texts, id);
    return text ? text : "(none)";
}

TEST(a_record_is_put_replaced_and_removed)
{
    assert_false(has("a"));
    remove_id("a");
    put("a", "one");
    put("a", "two");
    g_autofree rn_record *record = get("things", "a");
    assert_string_equal(record->text, "two");
    assert_in_range(record->expires_us - g_get_real_time(), HOUR_US - 60 * SECOND_US,
                    HOUR_US + SECOND_US);
    assert_null(get("others", "a"));
    remove_id("a");
    assert_false(has("a"));
}

TEST(ids_and_texts_may_be_anything)
{
    static const char *const texts[] = {"version", "version+", "", " two\r\nlines ", "1 é"};
    catch_up(1, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        put(texts[i], texts[i]);
    for (size_t full_loads = 0; full_loads < 2; full_loads++) {
        catch_up(full_loads, G_N_ELEMENTS(texts));
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
            assert_string_equal(seen(texts[i]), texts[i]);
        rn_record_page_clear(&reader.page);
    }
}

TEST(only_what_changed_moves)
{
    put_many(MANY, "old", HOUR_US);
    catch_up(1, MANY);
    assert_true(reader.pages >= 2);
    catch_up(0, MANY);
    assert_int_equal(reader.moved, 0);
    put("7", "new");
    remove_id("8");
    catch_up(0, MANY - 1);
    assert_int_equal(reader.moved, 2);
    assert_string_equal(seen("7"), "new");
    for (int count = RN_RECORDS_PER_PAGE; count <= RN_RECORDS_PER_PAGE + 1; count++) {
        put_many(count, "newer", HOUR_US);
        catch_up(0, MANY);
        assert_int_equal(reader.moved, count);
    }
}

TEST(what_changes_during_a_full_load_comes_after_it)
{
    put_many(MANY, "old", HOUR_US);
    assert_true(read_page());
    put_many(MANY, "new", HOUR_US);
    remove_id("0");
    while (read_page())
        continue;
    catch_up(0, MANY - 1);
    GHashTableIter each;
    g_hash_table_iter_init(&each, reader.texts);
    for (void *text; g_hash_table_iter_next(&each, NULL, &text);)
        assert_string_equal(text, "new");
}

TEST(a_node_at_rest_asks_for_what_changed_during_its_full_load)
{
    put_many(MANY, "old", HOUR_US);
    assert_true(read_page());
    put_many(MANY, "new", HOUR_US);
    while (read_page())
        continue;
    rn_redis_records_set_resting(records, true);
    catch_up(0, MANY);
    assert_int_equal(reader.moved, MANY);
}

TEST(a_reader_that_has_fallen_behind_starts_over)
{
    put("gone", "x");
    catch_up(1, 1);
    remove_id("gone");
    for (int i = 0; i < RN_LOCAL_CHANGES_KEPT; i++)
        put("kept", "x");
    rig_command("LTRIM " HASH ":changes -%d -1", RN_LOCAL_CHANGES_KEPT);
    catch_up(1, 1);
    assert_string_equal(seen("kept"), "x");
}

/* At time 0 a store that is not shared shows all that it still holds. */
static size_t held(void)
{
    if (records->is_shared)
        return (size_t)rig_command("HLEN " HASH)->integer - 1;
    g_auto(rn_record_page) page = {0};
    records->changes(records, "things", 0, &page, &error);
    return page.records->len;
}

TEST(records_expire_and_later_changes_drop_them_a_few_at_a_time)
{
    /* With a long text, as Redis scans a hash of short ones whole. */
    g_autofree char *text = g_strnfill(100, 'x');
    put("kept", text);
    put_many(200, text, SECOND_US / 2);
    int64_t deadline_us = g_get_monotonic_time() + 30 * SECOND_US;
    while (has("199"))
        assert_true(g_get_monotonic_time() < deadline_us);
    size_t before = held();
    put("kept", text);
    assert_in_range(before - held(), 0, 32);
    for (int i = 0; i < 1000 && held() > 1; i++)
        put("kept", text);
    assert_int_equal(held(), 1);
    catch_up(1, 1);
}

TEST(a_write_that_redis_did_not_log_forces_a_full_load)
{
    put("a", "x");
    catch_up(1, 1);
    rig_command("HSET " HASH " version 0123abcd b %s", "99999999999999 y");
    put("c", "x");
    put("d", "x"); /* so the version's number is past the reader's again */
    catch_up(1, 4);
    put("e", "x");
    catch_up(0, 5);
}

TEST(an_emptied_redis_and_a_spoilt_log_force_a_full_load)
{
    put("a", "x");
    catch_up(1, 1);
    rig_command("FLUSHALL");
    put("b", "x"); /* under the number that the reader has */
    catch_up(1, 1);
    assert_string_equal(seen("b"), "x");
    rig_command("SET " HASH ":changes junk");
    put("c", "x");
    catch_up(1, 2);
    put("d", "x");
    catch_up(0, 3);
}

TEST(a_cursor_from_another_redis_is_not_followed)
{
    put_many(MANY, "x", HOUR_US);
    assert_true(read_page());
    reader.page.version[strlen(reader.page.version) - 1] = 'z';
    catch_up(1, MANY);
}

TEST(a_failure_has_a_kind_and_leaves_the_page)
{
    put("a", "x");
    catch_up(1, 1);
    rig_command("SET " HASH " junk EX 100");
    assert_int_equal(records->changes(records, "things", 0, &reader.page, &error),
                     RATION_ERROR_STORE);
    assert_non_null(strstr(error, "cannot read from Redis"));
    g_free(error);
    assert_int_equal(reader.page.records->len, 1);
}

TEST(many_changes_are_made_in_order_and_outlast_a_scrub)
{
    g_autoptr(GPtrArray) each = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < MANY; i++) {
        g_autofree char *id = g_strdup_printf("%d", i);
        g_ptr_array_add(each,
                        rn_record_new(ration_text_of(id), ration_text_of("x"), RN_RECORD_FOREVER));
    }
    g_ptr_array_add(each, rn_record_new(ration_text_of("7"), (ration_text){0}, 0));
    assert_int_equal(records->put_all(records, "things", (void *)each->pdata, each->len, 0, &error),
                     RATION_OK);
    assert_int_equal(records->scrub(records, "things", &error), RATION_OK);
    assert_int_equal(rn_records_count(records, "things", 0), MANY - 1);
    assert_false(has("7"));
}

#define ON(store, test)                                                                            \
    {                                                                                              \
#test " in " #store, test, open_##store, close_store, NULL                                 \
    }
#define ON_ALL(test) ON(memory, test), ON(file, test), ON(redis, test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(a_record_is_put_replaced_and_removed),
        ON_ALL(ids_and_texts_may_be_anything),
        ON_ALL(many_changes_are_made_in_order_and_outlast_a_scrub),
        ON_ALL(only_what_changed_moves),
        ON_ALL(what_changes_during_a_full_load_comes_after_it),
        ON_ALL(a_reader_that_has_fallen_behind_starts_over),
        ON_ALL(records_expire_and_later_changes_drop_them_a_few_at_a_time),
        ON(redis, a_node_at_rest_asks_for_what_changed_during_its_full_load),
        ON(redis, a_write_that_redis_did_not_log_forces_a_full_load),
        ON(redis, an_emptied_redis_and_a_spoilt_log_force_a_full_load),
        ON(redis, a_cursor_from_another_redis_is_not_followed),
        ON(redis, a_failure_has_a_kind_and_leaves_the_page),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
