#include "tools/replay/log/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BUFFER_SIZE ((size_t)LINES_MAX_KIB * 1024)
#define BOM "\xef\xbb\xbf"

static void fail(lines *in, char *error)
{
    in->error = error;
    in->at = in->end;
    in->at_end = true;
}

static void fill(lines *in)
{
    size_t kept = (size_t)(in->end - in->at);
    in->at = memmove(in->buffer, in->at, kept);
    in->end = in->at + kept;
    int count = gzread(in->file, in->end, (unsigned)(BUFFER_SIZE - kept));
    if (count > 0) {
        in->end += count;
        return;
    }
    int code;
    gzerror(in->file, &code);
    in->at_end = true;
    in->ends_early = code == Z_BUF_ERROR;
    if (code != Z_OK && !in->ends_early)
        fail(in, g_strdup(code == Z_ERRNO ? strerror(errno) : "its gzip data is damaged"));
}

static void refuse_other_packings(lines *in)
{
    static const struct {
        const char *start, *kind, *unpacker;
    } packings[] = {
        {"\xff\xfe", "UTF-16", "iconv -f UTF-16 -t UTF-8"},
        {"\xfe\xff", "UTF-16", "iconv -f UTF-16 -t UTF-8"},
        {"\x28\xb5\x2f\xfd", "zstd", "zstdcat"},
        {"\3757zXZ", "xz", "xzcat"},
        {"BZh", "bzip2", "bzcat"},
        {"PK\3\4", "zip", "funzip"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(packings); i++) {
        size_t size = strlen(packings[i].start);
        if ((size_t)(in->end - in->at) >= size && memcmp(in->at, packings[i].start, size) == 0)
            fail(in, g_strdup_printf("it is in %s; pipe it through \"%s\"", packings[i].kind,
                                     packings[i].unpacker));
    }
}

/* Read as one line, such a file could pass for one request. */
static void refuse_lone_returns(lines *in)
{
    size_t size = (size_t)(in->end - in->at);
    if (size && !memchr(in->at, '\n', size) && memchr(in->at, '\r', size - 1))
        fail(in, g_strdup("its lines end in CR alone; pipe it through \"tr '\\r' '\\n'\""));
}

void lines_open(lines *in, const char *path)
{
    char *buffer = g_malloc(BUFFER_SIZE);
    *in = (lines){.buffer = buffer, .at = buffer, .end = buffer};
    in->file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    if (!in->file) {
        fail(in, g_strdup(strerror(errno)));
        return;
    }
    fill(in);
    refuse_other_packings(in);
    refuse_lone_returns(in);
}

void lines_close(lines *in)
{
    if (in->file)
        gzclose(in->file);
    g_free(in->buffer);
    g_free(in->error);
    *in = (lines){0};
}

/* Files that were joined have a BOM at each joint, and one that was truncated under its writer, as
 * logrotate's copytruncate does, starts with zeros. */
static ration_text trimmed(const char *start, const char *end)
{
    if (end - start >= (ptrdiff_t)strlen(BOM) && memcmp(start, BOM, strlen(BOM)) == 0)
        start += strlen(BOM);
    while (start < end && (unsigned char)*start <= ' ')
        start++;
    while (start < end && (unsigned char)end[-1] <= ' ')
        end--;
    return (ration_text){start, (size_t)(end - start)};
}

static void make_room(lines *in)
{
    if ((size_t)(in->end - in->at) < BUFFER_SIZE)
        return;
    while (in->at < in->end && *in->at == '\0')
        in->at++;
    if (in->at == in->buffer) {
        in->is_too_long = true;
        in->at = in->end;
    }
}

bool lines_next(lines *in, ration_text *line)
{
    in->is_too_long = false;
    char *stop;
    while (!(stop = memchr(in->at, '\n', (size_t)(in->end - in->at))) && !in->at_end) {
        make_room(in);
        fill(in);
    }
    if (!stop && in->at == in->end && !in->is_too_long)
        return false;
    in->is_unended = !stop;
    *line = trimmed(in->at, in->is_too_long ? in->at : stop ? stop : in->end);
    in->at = stop ? stop + 1 : in->end;
    in->number++;
    return true;
}

uint64_t lines_offset(const lines *in)
{
    z_off_t offset = in->file ? gzoffset(in->file) : 0;
    return offset > 0 ? (uint64_t)offset : 0;
}
