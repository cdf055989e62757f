#include "server/cpus.h"

#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* The fields of a line of mountinfo: those before " - ", and those after. */
enum {
    MOUNT_GROUP = 3,
    MOUNT_POINT = 4,
    SYSTEM_TYPE = 0,
    SYSTEM_OPTIONS = 2
};

/* Empty if it cannot be read. */
static char *read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static char **read_lines(const char *folder, const char *name)
{
    g_autofree char *text = read_text(folder, name);
    return g_strsplit(text, "\n", -1);
}

static bool lists_cpu(const char *controllers)
{
    g_auto(GStrv) names = g_strsplit(controllers, ",", -1);
    return g_strv_contains((const char *const *)names, "cpu");
}

/* Version 1 writes no quota as -1, and version 2 as "max". */
static size_t quota_in(const char *folder, bool is_v2)
{
    g_autofree char *quota = read_text(folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us");
    g_autofree char *period = is_v2 ? NULL : read_text(folder, "cpu.cfs_period_us");
    char *rest;
    int64_t quota_us = g_ascii_strtoll(quota, &rest, 10);
    int64_t period_us = g_ascii_strtoll(is_v2 ? rest : period, NULL, 10);
    return quota_us > 0 && period_us > 0 ? (size_t)((quota_us - 1) / period_us + 1) : SIZE_MAX;
}

/* The process's cgroup, from lines such as "4:cpu,cpuacct:/a/b" and "0::/a/b". May be NULL. */
static char *own_group(const char *root, bool is_v2)
{
    g_auto(GStrv) lines = read_lines(root, "proc/self/cgroup");
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && (is_v2 ? !*fields[1] : lists_cpu(fields[1])))
            return g_strdup(fields[2]);
    }
    return NULL;
}

/* A mount shows the tree from the group `top` down, and in a container that is seldom the root. */
static size_t least_quota(const char *folder, const char *top, const char *group, bool is_v2)
{
    g_autofree char *own = g_strconcat(group, "/", NULL);
    g_autofree char *start = g_strconcat(top, g_str_equal(top, "/") ? "" : "/", NULL);
    if (!g_str_has_prefix(own, start) || g_str_has_prefix(own + strlen(start), "../"))
        return SIZE_MAX;
    g_auto(GStrv) names = g_strsplit(own + strlen(start), "/", -1);
    g_autoptr(GString) path = g_string_new(folder);
    size_t least = quota_in(folder, is_v2);
    for (char **name = names; *name && **name; name++) {
        g_string_append_printf(path, "/%s", *name);
        size_t quota = quota_in(path->str, is_v2);
        least = MIN(least, quota);
    }
    return least;
}

static size_t quota_of_mount(const char *root, const char *line)
{
    const char *dash = strstr(line, " - ");
    g_auto(GStrv) mount = g_strsplit(line, " ", -1);
    g_auto(GStrv) system = g_strsplit(dash ? dash + strlen(" - ") : "", " ", -1);
    if (g_strv_length(mount) <= MOUNT_POINT || g_strv_length(system) <= SYSTEM_OPTIONS)
        return SIZE_MAX;
    bool is_v2 = g_str_equal(system[SYSTEM_TYPE], "cgroup2");
    bool is_v1 = g_str_equal(system[SYSTEM_TYPE], "cgroup") && lists_cpu(system[SYSTEM_OPTIONS]);
    g_autofree char *group = is_v1 || is_v2 ? own_group(root, is_v2) : NULL;
    if (!group)
        return SIZE_MAX;
    /* The kernel writes spaces and backslashes in these two as octal escapes. */
    g_autofree char *top = g_strcompress(mount[MOUNT_GROUP]);
    g_autofree char *point = g_strcompress(mount[MOUNT_POINT]);
    g_autofree char *folder = g_build_filename(root, point, NULL);
    return least_quota(folder, top, group, is_v2);
}

size_t cpus_quota(const char *root)
{
    g_auto(GStrv) mounts = read_lines(root, "proc/self/mountinfo");
    size_t least = SIZE_MAX;
    for (char **line = mounts; *line; line++) {
        size_t quota = quota_of_mount(root, *line);
        least = MIN(least, quota);
    }
    return least;
}

/* Not uv_available_parallelism: whether that knows of quotas, and how it rounds them, depends on
 * libuv's version. */
size_t cpus_available(void)
{
    cpu_set_t allowed;
    size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
                                                                       : g_get_num_processors();
    size_t quota = cpus_quota("/");
    return MIN(cores, quota);
}
