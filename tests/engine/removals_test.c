/* A node keeps only its latest removals by id, and still lets no removed override come back. */
#include "engine/overrides/versions.h"
#include "engine/replica/merge.h"
#include "support/test.h"
#include "support/virtual_clock.h"

/* An override's number is also the second of its creation. */
enum {
    NEVER_SEEN = 10,
    OLD = 20,
    START = 100,
    KEPT = 101,
    FIRST_REMOVED = 102,
    LAST_REMOVED = 4000,
    LATER = 5000
};

static virtual_ns now_ns;
static rn_clock test_clock;
static rn_override_index overrides;
static rn_override_versions versions;
static rn_merge merge;
static size_t removals_put_back;

static ration_status count_removals(rn_records *records G_GNUC_UNUSED,
                                    const char *collection G_GNUC_UNUSED, const rn_put_back *each,
                                    size_t count, int64_t now_us G_GNUC_UNUSED,
                                    char **error G_GNUC_UNUSED)
{
    for (size_t i = 0; i < count; i++)
        removals_put_back += each[i].record.is_removal && each[i].replaced;
    return RATION_OK;
}

static rn_records store = {.is_shared = true, .put_back = count_removals};

static rn_override *ban(int number)
{
    rn_override figures = {.id.scope = (uint64_t)number,
                           .effect = {RATION_OVERRIDE_BAN, .created_us = number * INT64_C(1000000),
                                      .expires_us = INT64_C(1) << 40}};
    return rn_override_new(&figures, (const char *[]){"r", "k", "", ""});
}

static void set(int number, bool is_there)
{
    g_autofree rn_override *override = ban(number);
    rn_override_change(&versions, &override->id, is_there ? ban(number) : NULL);
}

static bool holds(int number)
{
    g_autofree rn_override *found =
        rn_override_copy(&overrides, &(rn_override_id){.scope = (uint64_t)number}, 0);
    return found != NULL;
}

static void catch_up(void)
{
    for (size_t count; rn_merge_owes(&merge);)
        rn_merge_put_back(&merge, &store, &count, NULL);
    while (rn_override_copy_type.tidy(&versions))
        continue;
}

/* As a snapshot has them, or else as another node puts them back. */
static void come_back(bool is_snapshot, int first, int last)
{
    g_auto(rn_record_page) page = {.records = g_ptr_array_new_with_free_func(g_free),
                                   .starts_over = is_snapshot,
                                   .has_lost = is_snapshot};
    for (int number = first; number <= last; number++) {
        g_autofree rn_override *override = ban(number);
        g_autofree char *text = rn_override_write(override);
        rn_record *record = rn_record_new(ration_text_of(rn_override_id_write(&override->id).text),
                                          ration_text_of(text), override->effect.expires_us);
        record->is_put_back = !is_snapshot;
        g_ptr_array_add(page.records, record);
    }
    assert_true(rn_merge_page(&merge, &page));
    catch_up();
}

static int remove_many(void **state G_GNUC_UNUSED)
{
    ration_clock injected = virtual_clock(&now_ns);
    now_ns = START * RATION_SECOND;
    rn_clock_init(&test_clock, &injected);
    rn_override_index_init(&overrides);
    rn_override_versions_init(&versions, &overrides, &store, &test_clock);
    merge = (rn_merge){.type = &rn_override_copy_type, .copy = &versions};
    removals_put_back = 0;

    now_ns = LATER * RATION_SECOND;
    set(OLD, true);
    set(OLD, false);
    set(KEPT, true);
    for (int number = FIRST_REMOVED; number <= LAST_REMOVED; number++) {
        set(number, true);
        set(number, false);
    }
    catch_up();
    return 0;
}

static int clean_up(void **state G_GNUC_UNUSED)
{
    size_t kept_count = rn_override_count(versions.removed, 0);
    rn_merge_destroy(&merge);
    rn_override_versions_destroy(&versions);
    rn_override_index_destroy(&overrides);
    assert_in_range(kept_count, 1, 1000);
    return 0;
}

static void assert_only_the_removed_stay_out(bool is_snapshot)
{
    come_back(is_snapshot, KEPT, LAST_REMOVED + 1);
    assert_true(holds(KEPT) && holds(LAST_REMOVED + 1));
    assert_int_equal(rn_override_count(&overrides, 0), 2);
    assert_int_equal(removals_put_back, LAST_REMOVED - FIRST_REMOVED + 1);
}

TEST(a_snapshot_brings_none_back)
{
    assert_only_the_removed_stay_out(true);
    come_back(true, OLD, OLD);
    assert_false(holds(OLD));
}

TEST(a_node_that_was_cut_off_brings_none_back)
{
    assert_only_the_removed_stay_out(false);
}

TEST(what_this_node_may_never_have_seen_is_taken)
{
    come_back(false, OLD + 1, OLD + 1);
    come_back(true, NEVER_SEEN, NEVER_SEEN);
    assert_true(holds(OLD + 1) && holds(NEVER_SEEN));
}

TEST(a_recent_removal_is_kept_however_old_its_override)
{
    set(NEVER_SEEN, true);
    set(NEVER_SEEN, false);
    catch_up();
    come_back(false, NEVER_SEEN, NEVER_SEEN);
    assert_false(holds(NEVER_SEEN));
}

TEST(fewer_are_kept_after_a_minute)
{
    assert_int_equal(rn_override_count(versions.removed, 0), 1000);
    now_ns += 60 * RATION_SECOND;
    catch_up();
    assert_int_equal(rn_override_count(versions.removed, 0), 200);
    assert_only_the_removed_stay_out(true);
}

#define AFTER_MANY_REMOVALS(test) cmocka_unit_test_setup_teardown(test, remove_many, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        AFTER_MANY_REMOVALS(a_snapshot_brings_none_back),
        AFTER_MANY_REMOVALS(a_node_that_was_cut_off_brings_none_back),
        AFTER_MANY_REMOVALS(what_this_node_may_never_have_seen_is_taken),
        AFTER_MANY_REMOVALS(a_recent_removal_is_kept_however_old_its_override),
        AFTER_MANY_REMOVALS(fewer_are_kept_after_a_minute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
