/* Files that are refused, by name, and left byte for byte as they were. */
#include "state/fixture.h"
#include "store/journal/restore.h"
#include "store/journal/state_file.h"
#include "support/random.h"

#include <sys/stat.h>

#define POLICY "rules: [{name: r, key: [user], limit: 5/day, durable: true}]"

/* Of the file and its logs. */
static char *folder_digest(void)
{
    GString *digest = g_string_new(NULL);
    static const char *const endings[] = {"", "-wal", "-journal"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *name = g_strconcat(path, endings[i], NULL);
        g_autofree char *bytes = NULL;
        size_t size;
        if (!g_file_get_contents(name, &bytes, &size, NULL))
            continue;
        g_autofree char *sum = g_compute_checksum_for_data(G_CHECKSUM_MD5, (guchar *)bytes, size);
        g_string_append_printf(digest, "%s %s\n", name, sum);
    }
    return g_string_free(digest, FALSE);
}

static void expect_refusal(const char *cause)
{
    g_autofree char *before = folder_digest();
    ration_policy *policy = parse(POLICY);
    ration_engine_options options = on_file();
    ration_engine *refused;
    g_autofree char *error = NULL;
    assert_int_equal(ration_engine_new(policy, &options, &refused, &error), RATION_ERROR_STORE);
    ration_policy_free(policy);
    assert_null(refused);
    if (!strstr(error, cause) || !strstr(error, path))
        fail_msg("expected \"%s\", got \"%s\"", cause, error);
    g_autofree char *after = folder_digest();
    assert_string_equal(after, before);
}

static void make_good_file(void)
{
    g_remove(path);
    open_file(POLICY);
    check_keys("user", 0, 3000, 1);
    assert_null(ban_somebody());
    close_file();
}

TEST(a_newer_format)
{
    make_good_file();
    run_sql("PRAGMA user_version = 2");
    expect_refusal("has format 2, from a newer Ration");
}

TEST(a_newer_format_that_is_still_in_the_log)
{
    make_good_file();
    sqlite3 *newer;
    sqlite3_open(path, &newer);
    sqlite3_db_config(newer, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    assert_int_equal(sqlite3_exec(newer, "PRAGMA user_version = 3", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(newer);
    expect_refusal("has format 3");
}

TEST(an_emptied_file_beside_its_log)
{
    make_good_file();
    sqlite3 *crashed;
    sqlite3_open(path, &crashed);
    sqlite3_db_config(crashed, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    assert_int_equal(sqlite3_exec(crashed, "UPDATE store SET written_us = 1", NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(crashed);
    assert_true(g_file_set_contents(path, "", 0, NULL));
    expect_refusal("is damaged: it is empty");
}

TEST(files_of_other_programs)
{
    run_sql("CREATE TABLE customers (name)");
    expect_refusal("is not Ration's");
    assert_true(g_file_set_contents(path, POLICY, -1, NULL));
    expect_refusal("is not Ration's");
}

TEST(damaged_rows_and_tables)
{
    static const char *const damages[] = {"UPDATE journal SET records = substr(records, 9)",
                                          "UPDATE journal SET written_us = 7",
                                          "UPDATE journal SET counter = 9",
                                          "UPDATE store SET hash_key = randomblob(16)",
                                          "UPDATE store SET hash_key = ''",
                                          "UPDATE store SET written_us = 9223372036854775807",
                                          "UPDATE store SET written_us = 7",
                                          "UPDATE counters SET id = id + 1",
                                          "UPDATE counters SET direct = 1",
                                          "UPDATE overrides SET text = 'exempt'",
                                          "UPDATE overrides SET expires_us = 0",
                                          "DROP TABLE overrides",
                                          "PRAGMA user_version = 0"};
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        make_good_file();
        run_sql(damages[i]);
        expect_refusal("is damaged");
    }
}

TEST(damaged_bytes)
{
    make_good_file();
    g_autofree char *bytes = NULL;
    size_t size;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    const size_t cuts[] = {100, size / 2, size - 4096};
    for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++) {
        assert_true(g_file_set_contents(path, bytes, (gssize)cuts[i], NULL));
        expect_refusal("is damaged");
    }
    bytes[size / 2 + 1000] ^= 1;
    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
    expect_refusal("is damaged");
}

TEST(locked_files)
{
    open_file(POLICY);
    expect_refusal("is locked by another Ration");
    assert_false(check("user", 1)->fell_back);
    close_file();

    sqlite3 *other;
    sqlite3_open(path, &other);
    assert_int_equal(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    expect_refusal("is locked by another program");
    sqlite3_close(other);
}

TEST(paths_that_are_no_file)
{
    assert_int_equal(g_mkdir(path, 0700), 0);
    expect_refusal("cannot be opened");
    g_rmdir(path);
    g_free(path);
    path = g_build_filename(folder, "missing", "state.db", NULL);
    expect_refusal("cannot be opened");
}

TEST(an_empty_file_is_a_new_one_and_becomes_private)
{
    assert_true(g_file_set_contents(path, "", 0, NULL));
    g_chmod(path, 0644);
    open_file(POLICY);
    check("user", 1);
    g_autofree char *log_path = g_strconcat(path, "-wal", NULL);
    struct stat status;
    assert_int_equal(stat(log_path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    close_file();
}

TEST(malformed_records_are_refused_without_harm)
{
    uint64_t seed = 1;
    int accepted = 0;
    rn_memory *store;
    assert_int_equal(rn_memory_new(0, &store), RATION_OK);
    for (ration_algorithm algorithm = 0; algorithm <= RATION_CONCURRENCY; algorithm++) {
        rn_table *table = rn_memory_add_table(store, rn_algorithm_of(algorithm));
        for (int round = 0; round < 5000; round++) {
            uint64_t words[12] = {GUINT64_TO_LE(random_up_to(&seed, 4))};
            size_t count = random_up_to(&seed, 9);
            words[1] = GUINT64_TO_LE((count + one_in(&seed, 9)) << 8 | random_up_to(&seed, 5));
            for (size_t i = 0; i < count; i++)
                words[2 + i] = GUINT64_TO_LE(random_size(&seed, 0, UINT64_MAX - 1));
            accepted += rn_restore(table, words, (2 + count) * sizeof *words, 0) == RATION_OK;
        }
        rn_memory_remove_table(table);
    }
    rn_memory_free(store);
    assert_in_range(accepted, 100, 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STATE_TEST(a_newer_format),
        STATE_TEST(a_newer_format_that_is_still_in_the_log),
        STATE_TEST(an_emptied_file_beside_its_log),
        STATE_TEST(files_of_other_programs),
        STATE_TEST(damaged_rows_and_tables),
        STATE_TEST(damaged_bytes),
        STATE_TEST(locked_files),
        STATE_TEST(paths_that_are_no_file),
        STATE_TEST(an_empty_file_is_a_new_one_and_becomes_private),
        STATE_TEST(malformed_records_are_refused_without_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
