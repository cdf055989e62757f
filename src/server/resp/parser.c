/* A command that comes whole is read where it lies. One that comes in pieces is gathered, checked
 * from where the last piece ended, and read once more from its start when it is complete. */
#include "server/resp/parser.h"

#include "server/resp/inline.h"
#include "util/text/append.h"

#define MAX_LENGTH_DIGITS 18
#define TLS_HANDSHAKE 0x16

typedef struct size_limit {
    size_t most;
    const char *error;
} size_limit;

typedef struct frame_limits {
    size_limit words;
    size_limit array_size;
    size_limit line_size;
} frame_limits;

static const size_limit word_size = {RATION_MAX_VALUE_SIZE, "an argument may have at most 8 KiB"};

static const frame_limits usual_limits = {
    {RESP_MAX_WORDS, "a command may have at most 1000 arguments"},
    {RESP_MAX_COMMAND_SIZE, "a command may have at most 1 MiB"},
    {64 * 1024, "an inline command may have at most 64 KiB"},
};

static const frame_limits limits_before_auth = {
    {11, "a command may have at most 10 arguments before AUTH"},
    {16 * 1024, "a command may have at most 16 KiB before AUTH"},
    {16 * 1024, "an inline command may have at most 16 KiB before AUTH"},
};

static resp_outcome refuse(resp_frame *frame, const char *error)
{
    frame->error = error;
    return RESP_BROKEN;
}

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_line_end(const char *at)
{
    return memcmp(at, "\r\n", 2) == 0;
}

static inline resp_outcome expect_line_end(const char *at, const char *end)
{
    if (G_LIKELY(end - at >= 2))
        return is_line_end(at) ? RESP_COMPLETE : RESP_BROKEN;
    return at == end || at[0] == '\r' ? RESP_PARTIAL : RESP_BROKEN;
}

/* Reads a line such as "$12\r\n", whose first byte is known to be right. */
static inline resp_outcome read_length(const char **cursor, const char *end,
                                       const size_limit *limit, size_t *length, resp_frame *frame)
{
    const char *first = *cursor + 1;
    const char *at = first;
    size_t number = 0;
    for (; at < end && is_digit(*at) && at - first < MAX_LENGTH_DIGITS; at++)
        number = number * 10 + (size_t)(*at - '0');
    if (number > limit->most)
        return refuse(frame, limit->error);
    resp_outcome outcome = at == first && at < end ? RESP_BROKEN : expect_line_end(at, end);
    if (outcome == RESP_BROKEN)
        return refuse(frame, "a length must be digits, followed by CRLF");
    if (outcome == RESP_COMPLETE)
        *cursor = at + 2;
    *length = number;
    return outcome;
}

/* Reads a bulk string that must end within `room` bytes. The cursor moves only past a whole one. */
static resp_outcome read_word(const char **cursor, const char *end, size_t room,
                              const frame_limits *limits, ration_text *word, resp_frame *frame)
{
    const char *at = *cursor;
    if (at == end)
        return RESP_PARTIAL;
    if (*at != '$')
        return refuse(frame, "each item of a command must be a bulk string, starting with $");
    resp_outcome outcome = read_length(&at, end, &word_size, &word->size, frame);
    if (outcome != RESP_COMPLETE)
        return outcome;
    if ((size_t)(at - *cursor) + word->size + 2 > room)
        return refuse(frame, limits->array_size.error);
    outcome =
        (size_t)(end - at) < word->size ? RESP_PARTIAL : expect_line_end(at + word->size, end);
    if (outcome == RESP_BROKEN)
        return refuse(frame, "a bulk string must have its stated length, followed by CRLF");
    if (outcome == RESP_COMPLETE)
        *cursor = at + word->size + 2;
    word->data = at;
    return outcome;
}

/* Nearly every word is whole, well formed and under 100 bytes. Returns what follows such a one, and
 * NULL for any other. */
static inline const char *read_short_word(const char *at, const char *end, ration_text *word)
{
    if (end - at < (ptrdiff_t)strlen("$0\r\n\r\n") || at[0] != '$' || !is_digit(at[1]))
        return NULL;
    size_t size = (size_t)(at[1] - '0');
    at += 2;
    if (is_digit(*at))
        size = size * 10 + (size_t)(*at++ - '0');
    if (!is_line_end(at) || (size_t)(end - at) < size + 4 || !is_line_end(at + 2 + size))
        return NULL;
    *word = (ration_text){at + 2, size};
    return at + size + 4;
}

static resp_outcome read_array(resp_parser *parser, ration_text text, const frame_limits *limits,
                               resp_frame *frame)
{
    const char *end = text.data + text.size;
    const char *at = text.data + parser->checked;
    resp_outcome outcome = parser->checked
                               ? RESP_COMPLETE
                               : read_length(&at, end, &limits->words, &parser->words_left, frame);
    if (outcome != RESP_COMPLETE)
        return outcome;

    const char *bounded_end = text.data + MIN(text.size, limits->array_size.most);
    size_t wanted = parser->words_left;
    size_t count = 0;
    for (; count < wanted; count++) {
        const char *next = read_short_word(at, bounded_end, &frame->words[count]);
        if (G_UNLIKELY(!next)) {
            const char *cursor = at;
            outcome = read_word(&cursor, end, limits->array_size.most - (size_t)(at - text.data),
                                limits, &frame->words[count], frame);
            if (outcome != RESP_COMPLETE)
                break;
            next = cursor;
        }
        at = next;
    }
    parser->checked = (size_t)(at - text.data);
    parser->words_left = wanted - count;
    frame->word_count = count;
    return outcome;
}

/* A web page can make a browser send any body to this port, but only after such a line. */
static bool is_http(ration_text line)
{
    const char *space = memrchr(line.data, ' ', line.size);
    if (!space)
        return false;
    ration_text first = rn_text_before(line, ' ');
    ration_text last = rn_text_after(line, (size_t)(space + 1 - line.data));
    bool names_version =
        last.size > strlen("HTTP/") && rn_text_is(rn_text_before(last, '/'), "HTTP");
    bool has_path = line.data[first.size + 1] == '/';
    return names_version || rn_text_spells(first, "Host:") ||
           (has_path && (rn_text_is(first, "GET") || rn_text_is(first, "POST")));
}

static resp_outcome split_line(ration_text line, const frame_limits *limits, resp_frame *frame)
{
    if (is_http(line))
        return refuse(frame,
                      "this port speaks the Redis protocol; send HTTP to the --http address");
    g_string_set_size(frame->unquoted, line.size);
    char *room = frame->unquoted->str;
    for (frame->word_count = 0; line.size; line = rn_text_trim(line)) {
        if (frame->word_count == limits->words.most)
            return refuse(frame, limits->words.error);
        ration_text *word = &frame->words[frame->word_count++];
        if (!resp_inline_word(&line, room, word))
            return refuse(frame, "a quote must be closed, and then be followed by a space");
        if (word->size > word_size.most)
            return refuse(frame, word_size.error);
        room += word->size;
    }
    return RESP_COMPLETE;
}

static resp_outcome read_line(resp_parser *parser, ration_text text, const frame_limits *limits,
                              resp_frame *frame)
{
    if (text.data[0] == TLS_HANDSHAKE)
        return refuse(frame, "this port does not speak TLS; connect without it");
    size_t most = MIN(text.size, limits->line_size.most);
    const char *end = memchr(text.data + parser->checked, '\n', most - parser->checked);
    parser->checked = end ? (size_t)(end + 1 - text.data) : most;
    if (end)
        return split_line(rn_text_trim((ration_text){text.data, parser->checked}), limits, frame);
    return most == limits->line_size.most ? refuse(frame, limits->line_size.error) : RESP_PARTIAL;
}

resp_outcome resp_parse(resp_parser *parser, ration_text *input, bool authenticated,
                        resp_frame *frame)
{
    const frame_limits *limits = authenticated ? &usual_limits : &limits_before_auth;
    ration_text text = *input;
    size_t held_size = parser->held ? parser->held->len : 0;
    if (held_size) {
        text_append_bytes(parser->held, input->data, input->size);
        text = text_of_buffer(parser->held);
    }

    resp_outcome outcome;
    if (text.data[0] == '*') {
        outcome = read_array(parser, text, limits, frame);
        if (outcome == RESP_COMPLETE && held_size)
            read_array(&(resp_parser){0}, text, limits, frame);
    } else {
        outcome = read_line(parser, text, limits, frame);
    }

    if (outcome == RESP_PARTIAL && !held_size)
        parser->held = g_string_new_len(text.data, (gssize)text.size);
    *input =
        rn_text_after(*input, outcome == RESP_COMPLETE ? parser->checked - held_size : input->size);
    return outcome;
}
