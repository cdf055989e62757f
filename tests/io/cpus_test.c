/* CPU quotas, in the files that kernels show to containers and services. */
#include "server/cpus.h"
#include "support/test.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>

#define V2_MOUNT(top) "29 23 0:26 " top " /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNTS(top)                                                                             \
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"                                                        \
    "35 27 0:31 " top " /set ro - cgroup cgroup rw,cpuset\n"                                       \
    "36 27 0:32 " top " /cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
#define V1_QUOTA(folder, quota)                                                                    \
    folder "/cpu.cfs_quota_us", quota "\n", folder "/cpu.cfs_period_us", "100000\n"

/* Takes the two files of /proc/self, and then the name and text of each other file. */
#define QUOTA(mounts, ...)                                                                         \
    quota_among("proc/self/mountinfo", mounts, "proc/self/cgroup", __VA_ARGS__, NULL)

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static size_t quota_among(const char *name, ...)
{
    g_autofree char *root = g_dir_make_tmp("ration-cpus-XXXXXX", NULL);
    va_list rest;
    va_start(rest, name);
    for (; name; name = va_arg(rest, const char *)) {
        const char *text = va_arg(rest, const char *);
        g_autofree char *path = g_build_filename(root, name, NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
        assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    }
    va_end(rest);
    size_t quota = cpus_quota(root);
    assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    return quota;
}

static size_t container_quota(const char *text)
{
    return QUOTA(V2_MOUNT("/"), "0::/\n", "cg/cpu.max", text);
}

TEST(a_quota_is_rounded_up_to_whole_cores)
{
    assert_int_equal(container_quota("1000 100000\n"), 1);
    assert_int_equal(container_quota("100000 100000\n"), 1);
    assert_int_equal(container_quota("150000 100000\n"), 2);
    assert_int_equal(container_quota("200000 50000\n"), 4);
}

TEST(the_least_quota_on_the_way_to_the_group_holds)
{
    assert_int_equal(QUOTA(V2_MOUNT("/"), "0::/pods/a:b/c\n", "cg/pods/cpu.max", "800000 100000\n",
                           "cg/pods/a:b/cpu.max", "300000 100000\n", "cg/pods/a:b/c/cpu.max",
                           "max 100000\n", "cg/pods/other/cpu.max", "100000 100000\n"),
                     3);
    assert_int_equal(QUOTA(V1_MOUNTS("/"), "5:cpuset:/b\n4:cpu,cpuacct:/a/b\n",
                           V1_QUOTA("cpu,cpuacct", "-1"), V1_QUOTA("cpu,cpuacct/a", "500000"),
                           V1_QUOTA("cpu,cpuacct/a/b", "250000"), V1_QUOTA("cpu,cpuacct/b", "1000"),
                           V1_QUOTA("set", "1000")),
                     3);
}

TEST(a_mount_may_start_below_the_root)
{
    assert_int_equal(QUOTA(V1_MOUNTS("/docker/1f"), "4:cpu,cpuacct:/docker/1f\n",
                           V1_QUOTA("cpu,cpuacct", "200000")),
                     2);
    assert_int_equal(QUOTA(V1_MOUNTS("/docker/1f"), "4:cpu,cpuacct:/docker/1f/inner\n",
                           V1_QUOTA("cpu,cpuacct", "400000"),
                           V1_QUOTA("cpu,cpuacct/inner", "200000")),
                     2);
    assert_int_equal(QUOTA(V2_MOUNT("/a\\134x2db\\040c"), "0::/a\\x2db c/d\n", "cg/d/cpu.max",
                           "200000 100000\n"),
                     2);
}

TEST(both_versions_may_be_mounted)
{
    assert_int_equal(QUOTA(V2_MOUNT("/") V1_MOUNTS("/"), "4:cpu,cpuacct:/a\n0::/b\n",
                           V1_QUOTA("cpu,cpuacct/a", "200000"), "cg/b/cgroup.procs", "1\n"),
                     2);
}

TEST(the_quota_of_another_group_does_not_count)
{
    assert_int_equal(QUOTA(V2_MOUNT("/a"), "0::/ab\n", "cg/cpu.max", "1000 100000\n"), SIZE_MAX);
    assert_int_equal(QUOTA(V2_MOUNT("/"), "0::/../b\n", "cg/cpu.max", "1000 100000\n"), SIZE_MAX);
}

TEST(what_is_missing_or_makes_no_sense_is_no_quota)
{
    const char *const texts[] = {"max 100000\n", "", "100000\n", "100000 0\n", "0 100000\n", "x"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_int_equal(container_quota(texts[i]), SIZE_MAX);
    assert_int_equal(QUOTA(V2_MOUNT("/"), "junk\n", "cg/cpu.max", "1000 100000\n"), SIZE_MAX);
    assert_int_equal(QUOTA("1 - cgroup2\n - \n\n", "0::/\n"), SIZE_MAX);
    assert_int_equal(quota_among(NULL), SIZE_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quota_is_rounded_up_to_whole_cores),
        cmocka_unit_test(the_least_quota_on_the_way_to_the_group_holds),
        cmocka_unit_test(a_mount_may_start_below_the_root),
        cmocka_unit_test(both_versions_may_be_mounted),
        cmocka_unit_test(the_quota_of_another_group_does_not_count),
        cmocka_unit_test(what_is_missing_or_makes_no_sense_is_no_quota),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
