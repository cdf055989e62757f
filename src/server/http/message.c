/* llhttp is paused at the end of the head and of the message. The first pause gives the head's raw
 * bytes, for checks that llhttp does not make. After the second the parser is reset, so it never
 * acts on an Upgrade header. */
#include "server/http/message.h"

#include "util/text/append.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Enough for chunks of one byte. llhttp skips a chunk's extensions without a word, however long. */
#define MAX_FRAMED_BODY_SIZE (8 * (size_t)HTTP_MAX_BODY_SIZE)

#define NAME(literal)                                                                              \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static const ration_text header_names[HEADER_COUNT] = {
    [HEADER_HOST] = NAME("Host"),
    [HEADER_CONTENT_TYPE] = NAME("Content-Type"),
    [HEADER_CONTENT_ENCODING] = NAME("Content-Encoding"),
    [HEADER_TRANSFER_ENCODING] = NAME("Transfer-Encoding"),
    [HEADER_EXPECT] = NAME("Expect"),
    [HEADER_ORIGIN] = NAME("Origin"),
    [HEADER_SEC_FETCH_SITE] = NAME("Sec-Fetch-Site"),
    [HEADER_IDEMPOTENCY_KEY] = NAME("Idempotency-Key"),
};

static bool refuse_large_head(http_message *message)
{
    if (message->target_size > HTTP_MAX_HEAD_SIZE / 2)
        return problem_set(&message->problem, STATUS_URI_TOO_LONG,
                           "the URL and headers may have at most 64 KiB; send a body instead");
    return problem_set(&message->problem, STATUS_HEADERS_TOO_LARGE,
                       "the headers may have at most 64 KiB");
}

static bool refuse_large_body(http_message *message)
{
    return problem_set(&message->problem, STATUS_CONTENT_TOO_LARGE,
                       "a body may have at most 1 MiB");
}

static bool refuse_version(http_message *message)
{
    return problem_set(&message->problem, STATUS_VERSION_NOT_SUPPORTED,
                       "this listener speaks HTTP/1.1 and HTTP/1.0");
}

static int on_url(llhttp_t *parser, const char *data, size_t size)
{
    http_message *message = parser->data;
    text_append_bytes(message->head, data, size);
    message->target_size += size;
    return HPE_OK;
}

/* Trailers are not read, but they count as headers. */
static int count_trailer(http_message *message, size_t size)
{
    message->head_size += size;
    return message->head_size <= HTTP_MAX_HEAD_SIZE || refuse_large_head(message) ? HPE_OK : -1;
}

static int on_header_name(llhttp_t *parser, const char *data, size_t size)
{
    http_message *message = parser->data;
    if (message->has_head)
        return count_trailer(message, size);
    text_append_bytes(message->head, data, size);
    message->field.name_size += (uint32_t)size;
    return HPE_OK;
}

static int on_header_value(llhttp_t *parser, const char *data, size_t size)
{
    http_message *message = parser->data;
    if (message->has_head)
        return count_trailer(message, size);
    text_append_bytes(message->head, data, size);
    message->field.value_size += (uint32_t)size;
    return HPE_OK;
}

static int on_header_end(llhttp_t *parser)
{
    http_message *message = parser->data;
    if (message->has_head)
        return HPE_OK;
    http_field *field = &message->field;
    field->start = (uint32_t)message->head->len - field->name_size - field->value_size;
    text_append_bytes(message->fields, field, sizeof *field);
    *field = (http_field){0};
    return HPE_OK;
}

static int pause_parser(llhttp_t *parser G_GNUC_UNUSED)
{
    return HPE_PAUSED;
}

static int on_chunk_header(llhttp_t *parser)
{
    http_message *message = parser->data;
    bool fits = parser->content_length <= HTTP_MAX_BODY_SIZE - message->body->len;
    return fits || refuse_large_body(message) ? HPE_OK : -1;
}

static int on_body(llhttp_t *parser, const char *data, size_t size)
{
    text_append_bytes(((http_message *)parser->data)->body, data, size);
    return HPE_OK;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_url,
    .on_header_field = on_header_name,
    .on_header_value = on_header_value,
    .on_header_value_complete = on_header_end,
    .on_headers_complete = pause_parser,
    .on_chunk_header = on_chunk_header,
    .on_body = on_body,
    .on_message_complete = pause_parser,
};

http_message *http_message_new(void)
{
    http_message *message = g_new0(http_message, 1);
    message->body = g_string_new(NULL);
    message->head = g_string_new(NULL);
    message->fields = g_string_new(NULL);
    message->raw = g_string_new(NULL);
    http_message_reset(message);
    return message;
}

void http_message_free(http_message *message)
{
    g_string_free(message->body, TRUE);
    g_string_free(message->head, TRUE);
    g_string_free(message->fields, TRUE);
    g_string_free(message->raw, TRUE);
    g_free(message);
}

void http_message_reset(http_message *message)
{
    memset(message, 0, offsetof(http_message, body));
    text_clear(message->body);
    text_clear(message->head);
    text_clear(message->raw);
    text_clear(message->fields);
    message->problem.status = 0;
    message->problem.detail[0] = '\0';
    llhttp_init(&message->parser, HTTP_REQUEST, &callbacks);
    message->parser.data = message;
}

size_t http_message_memory(const http_message *message)
{
    return message->body->allocated_len + message->head->allocated_len +
           message->fields->allocated_len + message->raw->allocated_len;
}

static bool explain_error(http_message *message, llhttp_errno_t error)
{
    if (message->problem.status)
        return false;
    if (error == HPE_PAUSED_H2_UPGRADE)
        return refuse_version(message);
    return problem_bad_input(&message->problem, "malformed HTTP: %s%s",
                             llhttp_get_error_reason(&message->parser),
                             error == HPE_INVALID_URL ? "; percent-encode the URL" : "");
}

/* Runs llhttp over at most `most` bytes, up to its next pause. */
static bool parse(http_message *message, ration_text *input, size_t most, bool *paused)
{
    size_t taken = MIN(input->size, most);
    llhttp_errno_t error = llhttp_execute(&message->parser, input->data, taken);
    *paused = error == HPE_PAUSED;
    if (*paused) {
        taken = (size_t)(llhttp_get_error_pos(&message->parser) - input->data);
        llhttp_resume(&message->parser);
    } else if (error != HPE_OK) {
        return explain_error(message, error);
    }
    *input = rn_text_after(*input, taken);
    return true;
}

static bool check_unfolded(http_message *message, ration_text raw)
{
    for (bool starts_line = message->last_byte == '\n'; raw.size; starts_line = true) {
        if (starts_line && (raw.data[0] == ' ' || raw.data[0] == '\t'))
            return problem_bad_input(&message->problem,
                                     "a header is folded; send each header on one line");
        message->last_byte = raw.data[raw.size - 1];
        raw = rn_text_after(raw, MIN(rn_text_before(raw, '\n').size + 1, raw.size));
    }
    return true;
}

static bool read_head(http_message *message, ration_text *input)
{
    const char *start = input->data;
    if (!parse(message, input, HTTP_MAX_HEAD_SIZE - message->head_size, &message->has_head)) {
        /* From version 9, llhttp itself stops at a folded header, but does not say that it is one.
         */
        size_t seen = (size_t)(llhttp_get_error_pos(&message->parser) - start) + 1;
        check_unfolded(message, (ration_text){start, MIN(seen, input->size)});
        return false;
    }
    ration_text raw = {start, (size_t)(input->data - start)};
    message->head_size += raw.size;
    if (message->parser.http_major == 0 && memchr(raw.data, '\n', raw.size))
        return problem_bad_input(&message->problem, "end the request line with HTTP/1.1");
    if (!message->has_head && message->head_size == HTTP_MAX_HEAD_SIZE)
        return refuse_large_head(message);
    return check_unfolded(message, raw);
}

static void split_target(http_message *message)
{
    message->query = (ration_text){message->head->str, message->target_size};
    message->path = text_cut(&message->query, '?');
    if (!message->path.size || message->path.data[0] == '/')
        return;
    /* A whole URL, as sent to a proxy: its host stands in for the header. */
    ration_text rest = message->path;
    text_cut(&rest, '/');
    text_cut(&rest, '/');
    ration_text host = text_cut(&rest, '/');
    if (rest.data) {
        message->headers[HEADER_HOST] = host;
        message->path = (ration_text){rest.data - 1, rest.size + 1};
    }
}

static size_t field_count(const http_message *message)
{
    return message->fields->len / sizeof(http_field);
}

static http_field field_at(const http_message *message, size_t index)
{
    http_field field;
    memcpy(&field, message->fields->str + index * sizeof field, sizeof field);
    return field;
}

static inline bool is_named(const http_message *message, http_field field, ration_text name)
{
    const char *start = message->head->str + field.start;
    if (field.name_size != name.size || (*start | ' ') != (*name.data | ' '))
        return false;
    return memcmp(start, name.data, name.size) == 0 ||
           g_ascii_strncasecmp(start, name.data, name.size) == 0;
}

static ration_text value_of(const http_message *message, http_field field)
{
    const char *start = message->head->str + field.start + field.name_size;
    return rn_text_trim((ration_text){start, field.value_size});
}

ration_text http_message_next_header(const http_message *message, ration_text name, size_t *cursor)
{
    for (size_t i = *cursor; i < field_count(message); i++) {
        if (is_named(message, field_at(message, i), name)) {
            *cursor = i + 1;
            return value_of(message, field_at(message, i));
        }
    }
    return (ration_text){NULL, 0};
}

static void publish_header(http_message *message, http_field field)
{
    /* Unrolled, the names are constants. */
#pragma GCC unroll 16
    for (size_t i = 0; i < HEADER_COUNT; i++) {
        if (!is_named(message, field, header_names[i]))
            continue;
        if (message->headers[i].data)
            message->repeated = header_names[i].data;
        message->headers[i] = value_of(message, field);
    }
}

static void publish_head(http_message *message)
{
    for (size_t i = 0; i < field_count(message); i++)
        publish_header(message, field_at(message, i));
    split_target(message);
    message->method = message->parser.method;
    message->manner = (http_manner){.omit_body = message->method == HTTP_HEAD,
                                    .keep_alive = llhttp_should_keep_alive(&message->parser),
                                    .is_http_1_0 = message->parser.http_minor == 0};
}

static bool check_head(http_message *message)
{
    ration_text coding = message->headers[HEADER_TRANSFER_ENCODING];
    ration_text expect = message->headers[HEADER_EXPECT];
    bool is_http_1_0 = message->manner.is_http_1_0;
    if (message->repeated)
        return problem_bad_input(&message->problem, "the %s header is repeated", message->repeated);
    if (!is_http_1_0 && !message->headers[HEADER_HOST].data)
        return problem_bad_input(&message->problem, "HTTP/1.1 needs a Host header");
    if (coding.data && (is_http_1_0 || !rn_text_spells(coding, "chunked")))
        return problem_bad_input(&message->problem,
                                 "Transfer-Encoding may only be chunked, and needs HTTP/1.1");
    if (message->parser.content_length > HTTP_MAX_BODY_SIZE)
        return refuse_large_body(message);
    if (expect.size && !rn_text_spells(expect, "100-continue"))
        return problem_set(&message->problem, STATUS_EXPECTATION_FAILED,
                           "Expect may only be 100-continue");
    return true;
}

static http_progress read_body(http_message *message, ration_text *input)
{
    bool is_complete;
    size_t size_before = input->size;
    if (!parse(message, input, MAX_FRAMED_BODY_SIZE - message->framed_size, &is_complete))
        return MESSAGE_BROKEN;
    if (is_complete)
        return MESSAGE_COMPLETE;
    message->framed_size += size_before - input->size;
    if (message->framed_size < MAX_FRAMED_BODY_SIZE)
        return MESSAGE_PARTIAL;
    problem_set(&message->problem, STATUS_CONTENT_TOO_LARGE,
                "a body may have at most 1 MiB, and 8 MiB with the framing of its chunks");
    return MESSAGE_BROKEN;
}

http_progress http_message_read(http_message *message, ration_text *input)
{
    if (message->has_head)
        return read_body(message, input);
    if (!read_head(message, input))
        return MESSAGE_BROKEN;
    if (!message->has_head)
        return MESSAGE_PARTIAL;
    publish_head(message);
    return message->parser.http_major == 1 || refuse_version(message) ? MESSAGE_HAS_HEAD
                                                                      : MESSAGE_BROKEN;
}

http_progress http_message_begin_body(http_message *message, ration_text *input)
{
    if (!check_head(message))
        return MESSAGE_BROKEN;
    http_progress progress = read_body(message, input);
    bool expects = message->headers[HEADER_EXPECT].size && !message->manner.is_http_1_0;
    return progress == MESSAGE_PARTIAL && expects ? MESSAGE_AWAITS_CONTINUE : progress;
}

http_progress http_message_skip_body(http_message *message)
{
    if (message->parser.content_length || message->headers[HEADER_TRANSFER_ENCODING].data)
        message->manner.keep_alive = false;
    return MESSAGE_COMPLETE;
}

/* Else `body` is as it was sent, and need not be kept twice. */
static bool is_chunked(const http_message *message)
{
    return message->headers[HEADER_TRANSFER_ENCODING].data != NULL;
}

void http_message_keep(http_message *message, ration_text taken)
{
    size_t rest_of_head = message->head_size - message->raw->len;
    text_append_bytes(message->raw, taken.data,
                      is_chunked(message) ? taken.size : MIN(taken.size, rest_of_head));
}

void http_message_append_kept(const http_message *message, GString *out)
{
    text_append_bytes(out, message->raw->str, message->raw->len);
    if (!is_chunked(message))
        text_append_bytes(out, message->body->str, message->body->len);
}

ration_text http_message_content(const http_message *message)
{
    ration_text body = text_of_buffer(message->body);
    if (rn_text_is((ration_text){body.data, MIN(body.size, strlen(BYTE_ORDER_MARK))},
                   BYTE_ORDER_MARK))
        body = rn_text_after(body, strlen(BYTE_ORDER_MARK));
    while (body.size && (body.data[body.size - 1] == '\n' || body.data[body.size - 1] == '\r'))
        body.size--;
    return body;
}
