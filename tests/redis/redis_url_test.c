#include "store/redis/client/url.h"
#include "support/test.h"

#include <glib/gstdio.h>

static void describe_field(GString *text, const char *name, const char *value)
{
    if (value)
        g_string_append_printf(text, " %s=%s", name, value);
}

static void expect_url(const char *text, const char *expected)
{
    char *error = NULL;
    rn_redis_url *url = rn_redis_url_parse(text, &error);
    assert_string_equal(error ? error : "", "");
    g_autoptr(GString) found = g_string_new(url->uses_tls ? "tls" : "plain");
    for (size_t i = 0; i < url->address_count; i++) {
        g_autofree char *address = rn_redis_address_text(&url->addresses[i]);
        g_string_append_printf(found, " %s", address);
    }
    if (url->database)
        g_string_append_printf(found, " db=%u", url->database);
    describe_field(found, "master", url->master);
    describe_field(found, "user", url->login.user);
    describe_field(found, "password", url->login.password);
    describe_field(found, "sentinel_user", url->sentinel_login.user);
    describe_field(found, "sentinel_password", url->sentinel_login.password);
    describe_field(found, "ca", url->ca_file);
    describe_field(found, "cert", url->cert_file);
    describe_field(found, "key", url->key_file);
    assert_string_equal(found->str, expected);
    rn_redis_url_free(url);
}

static void expect_error(const char *text, const char *part)
{
    g_autofree char *error = NULL;
    if (rn_redis_url_parse(text, &error))
        fail_msg("%s was accepted", text);
    if (!strstr(error, part) || strstr(error, "hunter"))
        fail_msg("%s gave: %s", text, error);
}

TEST(reads_hosts_ports_and_databases)
{
    expect_url("redis://cache", "plain cache:6379");
    expect_url(" REDIS://my_cache.internal:1/\r\n", "plain my_cache.internal:1");
    expect_url("redis://10.0.0.1:65535/15", "plain 10.0.0.1:65535 db=15");
    expect_url("redis://[::1]?db=2", "plain [::1]:6379 db=2");
    expect_url("redis://[2001:db8::7]:7000/3?", "plain [2001:db8::7]:7000 db=3");
    expect_url("unix:///run/my%20redis.sock?db=4", "plain /run/my redis.sock db=4");
}

TEST(reads_logins)
{
    expect_url("redis://:secret@h", "plain h:6379 password=secret");
    expect_url("redis://secret@h:1", "plain h:1 password=secret");
    expect_url("redis://app:@h", "plain h:6379 user=app password=");
    expect_url("redis://:@h", "plain h:6379");
    expect_url("redis://a%3Ab:%2F%3f%23%25+@h", "plain h:6379 user=a:b password=/?#%+");
    expect_url("redis://app:a@b:c,d@h", "plain h:6379 user=app password=a@b:c,d");
    expect_url("unix://app:secret@/r.sock", "plain /r.sock user=app password=secret");
}

TEST(reads_sentinels_and_tls)
{
    expect_url("redis+sentinel://a,b:1,[::1]/main", "plain a:26379 b:1 [::1]:26379 master=main");
    expect_url("rediss+sentinel://u:p@a/m%2F1/2?sentinel_user=s&sentinel_password=x%26=",
               "tls a:26379 db=2 master=m/1 user=u password=p sentinel_user=s "
               "sentinel_password=x&=");
    expect_url("rediss://h?ca_file=/a.pem&cert_file=b.pem&key_file=c.pem",
               "tls h:6379 ca=/a.pem cert=b.pem key=c.pem");
}

TEST(names_the_mistake_and_never_the_password)
{
    static const char *const cases[][2] = {
        {"", "must start with"},
        {"cache:6379", "must start with"},
        {"http://:hunter@h", "must start with"},
        {"redis://", "no host"},
        {"redis://:hunter@", "no host"},
        {"redis://:hunter", "no host"},
        {"redis://app:hunter", "port"},
        {"redis://app:hunter:6379", "an @ after a password"},
        {"redis://h:0", "port"},
        {"redis://h:65536", "port"},
        {"redis://h:", "port"},
        {"redis://::1", "brackets"},
        {"redis://[::1", "brackets"},
        {"redis://[::1]x", "brackets"},
        {"redis://[hunter]", "brackets"},
        {"redis://hunter 2", "other characters"},
        {"redis://a,b", "several hosts"},
        {"redis://h/hunter", "database"},
        {"redis://h/-1", "database"},
        {"redis://h/1?db=1", "twice"},
        {"redis://hunter:1/2@h", "%2F"},
        {"redis://app:1?hunter@h", "%3F"},
        {"redis://app:hunter#1@h", "%23"},
        {"redis://app:a@hunter/1@h", "%40"},
        {"redis://app:hunter%@h", "%25"},
        {"redis://app:hunter%00@h", "%00"},
        {"redis://h?password=hunter", "unknown parameter"},
        {"redis://h?db", "without a value"},
        {"redis://h?ca_file=a", "rediss://"},
        {"rediss://h?cert_file=a", "key_file"},
        {"redis://:hunter@h?password_file=a", "both a password and a file"},
        {"redis://h?sentinel_password=hunter", "redis+sentinel://"},
        {"redis+sentinel://:hunter@h", "name the master"},
        {"redis+sentinel://a,/m", "no host"},
        {"redis+sentinel://h/m?sentinel_user=a", "no sentinel_password"},
        {"redis+sentinel://h/m?sentinel_password=a&hunter", "unknown parameter"},
        {"unix://run/redis.sock", "absolute path"},
        {"unix://:hunter@", "absolute path"},
        {"unix://:a@/hunter@/redis.sock", "%2F"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_error(cases[i][0], cases[i][1]);
    g_autofree char *long_path = g_strdup_printf("unix:///%0200d", 0);
    expect_error(long_path, "too long");
    g_autofree char *long_url = g_strdup_printf("redis://%020000d", 0);
    expect_error(long_url, "longer than");
}

TEST(reads_password_files_as_editors_save_them)
{
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_autofree char *url = g_strdup_printf(
        "redis+sentinel://app@h/m?password_file=%s&sentinel_password_file=%s", path, path);
    static const char *const contents[] = {"a b", " a b \n", "\xEF\xBB\xBF\x61 b \r\n\r\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(contents); i++) {
        assert_true(g_file_set_contents(path, contents[i], -1, NULL));
        expect_url(url, "plain h:26379 master=m user=app password=a b sentinel_password=a b");
    }
    assert_true(g_file_set_contents(path, "hunter\n2\n", -1, NULL));
    expect_error(url, "one line");
    assert_true(g_file_set_contents(path, "\n", -1, NULL));
    expect_error(url, "one line");
    g_autofree char *long_line = g_strnfill(20000, 'x');
    assert_true(g_file_set_contents(path, long_line, -1, NULL));
    expect_error(url, "longer than");
    g_unlink(path);
    expect_error(url, "No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_hosts_ports_and_databases),
        cmocka_unit_test(reads_logins),
        cmocka_unit_test(reads_sentinels_and_tls),
        cmocka_unit_test(names_the_mistake_and_never_the_password),
        cmocka_unit_test(reads_password_files_as_editors_save_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
