#include "util/yaml/sources.h"

#include "util/refcount.h"

#include <errno.h>
#include <stdint.h>
#include <sys/stat.h>

rn_sources *rn_sources_new(void)
{
    rn_sources *sources = g_atomic_rc_box_new0(rn_sources);
    sources->paths = g_ptr_array_new_with_free_func(g_free);
    sources->stamp = g_string_new(NULL);
    sources->contents = g_checksum_new(G_CHECKSUM_SHA256);
    return sources;
}

rn_sources *rn_sources_hold(rn_sources *sources)
{
    return g_atomic_rc_box_acquire(sources);
}

static void free_parts(void *data)
{
    RN_BEFORE_FREE(data);
    rn_sources *sources = data;
    g_ptr_array_unref(sources->paths);
    g_string_free(sources->stamp, TRUE);
    g_checksum_free(sources->contents);
}

void rn_sources_release(rn_sources *sources)
{
    if (!sources)
        return;
    RN_BEFORE_RELEASE(sources);
    g_atomic_rc_box_release_full(sources, free_parts);
}

static void append_stamp(GString *stamp, const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0)
        g_string_append_printf(stamp, "%ju %ju %jd %jd.%ld", (uintmax_t)file.st_dev,
                               (uintmax_t)file.st_ino, (intmax_t)file.st_size,
                               (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    g_string_append_c(stamp, '\n');
}

void rn_sources_add(rn_sources *sources, const char *path)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        !g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR)) {
        sources->has_stream = true;
        return;
    }
    g_ptr_array_add(sources->paths, g_strdup(path));
    append_stamp(sources->stamp, path);
}

void rn_sources_add_contents(rn_sources *sources, ration_text contents)
{
    g_checksum_update(sources->contents, (const guchar *)contents.data, (gssize)contents.size);
}

const char *rn_sources_note_error(rn_sources *sources, int error)
{
    sources->lacked_descriptor |= error == EMFILE || error == ENFILE;
    return strerror(error);
}

char *rn_sources_stamp_now(const rn_sources *sources)
{
    GString *stamp = g_string_new(NULL);
    for (guint i = 0; i < sources->paths->len; i++)
        append_stamp(stamp, sources->paths->pdata[i]);
    return g_string_free(stamp, FALSE);
}
