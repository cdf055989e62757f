#include "server/request/json_input.h"

#include "util/text/text.h"

#define MAX_NESTING 32

/* jansson takes some 230 bytes for the 3 of "{},". The request with the most objects and lists is
 * Envoy's, with 256 descriptors of 64 entries. */
#define MAX_CONTAINERS 20000

/* Enough for a full batch of ordinary requests. */
#define MOST_KEPT_SIZE ((size_t)2 << 20)

typedef struct extent {
    int depth;
    size_t containers;
    size_t top_commas;
} extent;

static bool open_container(extent *seen, request_problem *problem)
{
    if (++seen->depth > MAX_NESTING)
        return problem_bad_input(problem, "JSON nesting may be at most %d deep", MAX_NESTING);
    return ++seen->containers <= MAX_CONTAINERS ||
           problem_bad_input(problem, "JSON may have at most %d objects and lists", MAX_CONTAINERS);
}

static bool refuse_top(ration_text json, request_problem *problem)
{
    return problem_bad_input(problem,
                             rn_text_trim(json).data[0] == '['
                                 ? "a batch may have at most %d items; split it"
                                 : "a JSON object may have at most %d fields",
                             MAX_BATCH_ITEMS);
}

bool request_check_json_extent(ration_text json, request_problem *problem)
{
    extent seen = {0};
    bool in_string = false;
    for (size_t i = 0; i < json.size; i++) {
        char c = json.data[i];
        if (c == '"')
            in_string = !in_string;
        else if (in_string)
            i += c == '\\';
        else if ((c == '[' || c == '{') && !open_container(&seen, problem))
            return false;
        else if (c == ']' || c == '}')
            seen.depth--;
        else if (c == ',' && seen.depth == 1 && ++seen.top_commas == MAX_BATCH_ITEMS)
            return refuse_top(json, problem);
    }
    return true;
}

json_t *request_load_json(ration_text json, request_problem *problem)
{
    if (!request_check_json_extent(json, problem))
        return NULL;
    json_error_t error;
    json_t *root = json_loadb(json.data, json.size,
                              JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (root)
        return root;
    /* jansson ends by quoting the input, which may be a secret value unless it is a name. */
    char *quote = strstr(error.text, " near '");
    if (quote && json_error_code(&error) != json_error_duplicate_key)
        *quote = '\0';
    problem_bad_input(problem, "bad JSON at line %d, column %d: %s", error.line, error.column,
                      error.text);
    return NULL;
}

static _Thread_local rn_json_reader *thread_reader;

static void free_reader(void *reader)
{
    rn_json_reader_clear(reader);
    g_free(reader);
}

const rn_json *request_begin_json(ration_text json, request_problem *problem)
{
    static const rn_json_rules rules = {.max_depth = MAX_NESTING,
                                        .max_containers = MAX_CONTAINERS,
                                        .max_top_count = MAX_BATCH_ITEMS};
    static GPrivate freed_with_thread = G_PRIVATE_INIT(free_reader);
    if (!thread_reader) {
        thread_reader = g_new0(rn_json_reader, 1);
        g_private_set(&freed_with_thread, thread_reader);
    }
    const rn_json *root = rn_json_read(thread_reader, json, &rules);
    if (root)
        return root;
    request_end_json();
    /* jansson says where the mistake is, and what. There is one that it overlooks. */
    problem_bad_input(problem, "bad JSON: it has a NUL byte");
    json_decref(request_load_json(json, problem));
    return NULL;
}

void request_end_json(void)
{
    if (thread_reader->copy_room + thread_reader->value_room * sizeof(rn_json) > MOST_KEPT_SIZE)
        rn_json_reader_clear(thread_reader);
}
