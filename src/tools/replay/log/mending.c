#include "tools/replay/log/mending.h"

#include "tools/replay/log/times.h"
#include "tools/replay/log/words.h"

#define AFTER_PEER " - "
#define AFTER_TIME "] \""
#define SEVERAL 2

/* It bounds the work on one line. */
#define MOST_TRIES 16

/* A line as `before`, `peer`, " - ", `user`, and `rest`, which starts with " [" and the time. */
typedef struct cut {
    ration_text before, peer, user, rest;
} cut;

static ration_text between(const char *start, const char *end)
{
    return (ration_text){start, (size_t)(end - start)};
}

static const char *find(const char *start, const char *end, const char *wanted)
{
    return memmem(start, (size_t)(end - start), wanted, strlen(wanted));
}

static bool is_plain_name(ration_text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!g_ascii_isalnum(text.data[i]) && !strchr(".-_:[]", text.data[i]))
            return false;
    }
    return true;
}

static bool has_peer(const cut *parts)
{
    ration_text peer = parts->peer;
    if (word_is_address(peer) || rn_text_is(peer, "unix:"))
        return true;
    return parts->before.size == 0 && is_plain_name(peer) && memchr(peer.data, '.', peer.size) &&
           !memchr(peer.data, ':', peer.size);
}

/* Whether the format has a place for the text before the peer. A plain name there, in a line that
 * needs no mending, is left to the format with a virtual host, which finds the same peer. */
static bool has_place(line_start start, const cut *parts)
{
    ration_text text = rn_text_trim(parts->before);
    if (start == START_PEER)
        return text.size == 0 || text.data[text.size - 1] == ',';
    if (text.size == 0 || parts->peer.data[-1] != ' ')
        return false;
    if (start == START_HOST)
        return !memchr(text.data, ' ', text.size) && *text.data != '"';
    return !is_plain_name(text) || memchr(parts->user.data, ' ', parts->user.size);
}

/* The server's own escapes keep their meaning. */
static void append_escaped(GString *out, ration_text text)
{
    for (size_t i = 0; i < text.size; i++) {
        bool is_escape = text.data[i] == '\\' && i + 1 < text.size;
        bool is_named = is_escape && g_ascii_isalpha(text.data[i + 1]);
        i += is_escape && !is_named;
        if (is_named || g_ascii_isalnum(text.data[i]))
            g_string_append_c(out, text.data[i]);
        else
            g_string_append_printf(out, "\\x%02x", (unsigned char)text.data[i]);
    }
}

/* Nothing reads past a hop that is no address, so the list starts after the last such one. */
static void append_hops(GString *out, ration_text text)
{
    size_t start = out->len;
    g_string_append_c(out, '-');
    for (size_t at = 0, size; at < text.size; at += size + 1) {
        for (size = 0; at + size < text.size && !strchr(", ", text.data[at + size]);)
            size++;
        ration_text hop = {text.data + at, size};
        if (word_is_address(hop))
            g_string_append_len(g_string_append_c(out, ','), hop.data, (gssize)hop.size);
        else if (size)
            g_string_truncate(out, start + 1);
    }
}

static bool read_cut(const formats *all, const format *one, const cut *parts, GString *room,
                     fields *found)
{
    g_string_truncate(room, 0);
    if (one->start == START_HOST)
        append_escaped(room, rn_text_trim(parts->before));
    else if (parts->before.size)
        append_hops(room, parts->before);
    if (room->len)
        g_string_append_c(room, one->start == START_PEER ? ',' : ' ');
    g_string_append_len(room, parts->peer.data, (gssize)parts->peer.size);
    append_escaped(g_string_append(room, AFTER_PEER), parts->user);
    g_string_append_len(room, parts->rest.data, (gssize)parts->rest.size);
    return formats_read(all, one, (ration_text){room->str, room->len}, found) &&
           times_of_line(found, &(timestamp){0});
}

static cut cut_at(ration_text line, const char *dash, const char *rest)
{
    const char *peer = dash;
    while (peer > line.data && peer[-1] != ' ' && peer[-1] != ',')
        peer--;
    return (cut){between(line.data, peer), between(peer, dash),
                 between(dash + strlen(AFTER_PEER), rest), between(rest, line.data + line.size)};
}

size_t mending_read(const formats *all, const format *one, ration_text line, GString *room,
                    fields *found)
{
    if (one->start != START_PEER && one->start != START_FORWARDED && one->start != START_HOST)
        return 0;
    const char *end = line.data + line.size;
    size_t count = 0, tries = 0;
    cut fitting = {0};
    const char *earliest = line.data; /* of a user name, which has no bare quote after a bracket */
    for (const char *at = line.data; (at = find(at, end, AFTER_TIME)); earliest = at++) {
        const char *bracket = memrchr(earliest, '[', (size_t)(at - earliest));
        if (++tries > MOST_TRIES)
            break;
        if (!bracket || bracket == earliest)
            continue;
        const char *rest = bracket - 1;
        for (const char *dash = earliest; (dash = find(dash, rest, AFTER_PEER)); dash++) {
            cut parts = cut_at(line, dash, rest);
            if (!has_peer(&parts) || !has_place(one->start, &parts))
                continue;
            if (++tries > MOST_TRIES)
                return SEVERAL;
            if (!read_cut(all, one, &parts, room, found))
                continue;
            if (++count == SEVERAL)
                return SEVERAL;
            fitting = parts;
        }
    }
    return count && read_cut(all, one, &fitting, room, found);
}
