#include "fuzz/files.h"

#include <glib/gstdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    int descriptor;
    char *path;
} files[2];

static char *folder;
static char *link_path;

const char *file_holding(int number, ration_text contents)
{
    if (!files[number].path) {
        files[number].descriptor = memfd_create("input", MFD_CLOEXEC);
        files[number].path = g_strdup_printf("/proc/self/fd/%d", files[number].descriptor);
    }
    int descriptor = files[number].descriptor;
    require(pwrite(descriptor, contents.data, contents.size, 0) == (ssize_t)contents.size);
    require(ftruncate(descriptor, (off_t)contents.size) == 0);
    return files[number].path;
}

static void remove_folder(void)
{
    g_remove(link_path);
    g_rmdir(folder);
}

const char *folder_of_file(void)
{
    if (!folder) {
        folder = g_dir_make_tmp("ration-fuzz-XXXXXX", NULL);
        require(folder && files[0].path);
        link_path = g_build_filename(folder, "input.yaml", NULL);
        require(symlink(files[0].path, link_path) == 0 && atexit(remove_folder) == 0);
    }
    return folder;
}
