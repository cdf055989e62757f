#include "tools/replay/log/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BOM "\xef\xbb\xbf"
#define LONGEST_CHARACTER 4

struct utf16 {
    GIConv converter;
    size_t size;
    char bytes[LINES_MAX_SIZE];
};

static void fail(lines *in, char *error)
{
    in->error = error;
    in->at = in->end;
    in->at_end = true;
}

static size_t read_bytes(lines *in, char *room, size_t size)
{
    int count = gzread(in->file, room, (unsigned)size);
    if (count > 0)
        return (size_t)count;
    int code;
    gzerror(in->file, &code);
    in->at_end = true;
    in->ends_early = code == Z_BUF_ERROR;
    if (code != Z_OK && !in->ends_early)
        fail(in, g_strdup(code == Z_ERRNO ? strerror(errno) : "its gzip data is damaged"));
    return 0;
}

/* The buffer has a margin, so that a last character fits however little room is left. */
static size_t read_utf16(lines *in, char *room, size_t size)
{
    struct utf16 *source = in->utf16;
    if (source->size < LONGEST_CHARACTER)
        source->size += read_bytes(in, source->bytes + source->size, LINES_MAX_SIZE - source->size);
    char *from = source->bytes, *to = room;
    size = MAX(size, LONGEST_CHARACTER);
    if (g_iconv(source->converter, &from, &source->size, &to, &size) == (gsize)-1 &&
        errno == EILSEQ) {
        fail(in, g_strdup("it begins as UTF-16, but is damaged"));
        return 0;
    }
    memmove(source->bytes, from, source->size);
    return (size_t)(to - room);
}

static void turn_returns(char *at, const char *end)
{
    while ((at = memchr(at, '\r', (size_t)(end - at))))
        *at++ = '\n';
}

void lines_fill(lines *in)
{
    size_t kept = (size_t)(in->end - in->at);
    in->at = memmove(in->buffer, in->at, kept);
    char *room = in->end = in->at + kept;
    in->end += in->utf16 ? read_utf16(in, room, LINES_MAX_SIZE - kept)
                         : read_bytes(in, room, LINES_MAX_SIZE - kept);
    if (in->has_lone_returns)
        turn_returns(room, in->end);
}

static bool starts_with(const char *at, const char *end, const char *start)
{
    return (size_t)(end - at) >= strlen(start) && memcmp(at, start, strlen(start)) == 0;
}

/* PowerShell writes it, and so does a spreadsheet that saves "Unicode text". */
static void notice_utf16(lines *in)
{
    if (!starts_with(in->at, in->end, "\xff\xfe") && !starts_with(in->at, in->end, "\xfe\xff"))
        return;
    in->utf16 = g_new(struct utf16, 1);
    in->utf16->converter = g_iconv_open("UTF-8", "UTF-16");
    in->utf16->size = (size_t)(in->end - in->at);
    memcpy(in->utf16->bytes, in->at, in->utf16->size);
    in->at = in->end;
    if (in->utf16->converter == (GIConv)-1)
        fail(in, g_strdup("it is in UTF-16, which this system cannot convert; save it as UTF-8"));
    else
        lines_fill(in);
}

static void refuse_other_packings(lines *in)
{
    static const struct {
        const char *start, *kind, *unpacker;
    } packings[] = {
        {"\x28\xb5\x2f\xfd", "zstd", "zstdcat"},
        {"\3757zXZ", "xz", "xzcat"},
        {"BZh", "bzip2", "bzcat"},
        {"PK\3\4", "zip", "funzip"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(packings); i++) {
        if (starts_with(in->at, in->end, packings[i].start))
            fail(in, g_strdup_printf("it is in %s; pipe it through \"%s\"", packings[i].kind,
                                     packings[i].unpacker));
    }
}

static void notice_lone_returns(lines *in)
{
    size_t size = (size_t)(in->end - in->at);
    in->has_lone_returns = !memchr(in->at, '\n', size) && memchr(in->at, '\r', size);
    if (in->has_lone_returns)
        turn_returns(in->at, in->end);
}

void lines_open(lines *in, const char *path)
{
    char *buffer = g_malloc(LINES_MAX_SIZE + LONGEST_CHARACTER);
    *in = (lines){.buffer = buffer, .at = buffer, .end = buffer};
    in->file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    if (!in->file) {
        fail(in, g_strdup(strerror(errno)));
        return;
    }
    lines_fill(in);
    refuse_other_packings(in);
    notice_utf16(in);
    notice_lone_returns(in);
}

void lines_close(lines *in)
{
    if (in->file)
        gzclose(in->file);
    if (in->utf16 && in->utf16->converter != (GIConv)-1)
        g_iconv_close(in->utf16->converter);
    g_free(in->utf16);
    g_free(in->buffer);
    g_free(in->error);
    *in = (lines){0};
}

/* Files that were joined have a BOM at each joint, and one that was truncated under its writer, as
 * logrotate's copytruncate does, starts with zeros. An escape starts a colour, and stays. */
static inline ration_text trimmed(const char *start, const char *end)
{
    if (starts_with(start, end, BOM))
        start += strlen(BOM);
    while (start < end && (unsigned char)*start <= ' ' && *start != '\x1b')
        start++;
    while (start < end && (unsigned char)end[-1] <= ' ')
        end--;
    return (ration_text){start, (size_t)(end - start)};
}

ration_text lines_trim(ration_text line)
{
    return trimmed(line.data, line.data + line.size);
}

ration_text lines_untrimmed(const lines *in)
{
    const char *start = in->whole.data, *end = start + in->whole.size;
    if (starts_with(start, end, BOM))
        start += strlen(BOM);
    while (start < end && end[-1] == '\r')
        end--;
    return (ration_text){start, (size_t)(end - start)};
}

/* Reads until there is a line break, which it gives, or the file has ended or the buffer is full.
 */
static inline char *find_break(lines *in)
{
    char *stop;
    while (!(stop = memchr(in->at, '\n', (size_t)(in->end - in->at))) && !in->at_end) {
        while (in->at < in->end && *in->at == '\0')
            in->at++;
        if ((size_t)(in->end - in->at) >= LINES_MAX_SIZE)
            break;
        lines_fill(in);
    }
    return stop;
}

static void drop_rest_of_line(lines *in)
{
    char *stop;
    while (!(stop = find_break(in)) && !in->at_end)
        in->at = in->end;
    in->at = stop ? stop + 1 : in->end;
    in->is_too_long = false;
}

bool lines_next(lines *in, ration_text *line)
{
    if (in->is_too_long)
        drop_rest_of_line(in);
    char *stop = find_break(in);
    if (stop) {
        in->is_unended = false;
    } else if (in->at == in->end) {
        return false;
    } else {
        in->is_unended = in->at_end;
        in->is_too_long = !in->at_end;
    }
    in->whole = (ration_text){in->at, (size_t)((stop ? stop : in->end) - in->at)};
    *line = trimmed(in->at, stop ? stop : in->end);
    in->at = stop ? stop + 1 : in->end;
    in->number++;
    return true;
}

void lines_put_back(lines *in)
{
    in->at = in->buffer + (lines_trim(in->whole).data - in->buffer);
    in->is_too_long = in->is_unended = false;
    in->number--;
}

uint64_t lines_offset(const lines *in)
{
    z_off_t offset = in->file ? gzoffset(in->file) : 0;
    return offset > 0 ? (uint64_t)offset : 0;
}
