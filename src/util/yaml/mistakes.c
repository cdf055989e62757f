#include "util/yaml/mistakes.h"

#define LONGEST_WORD 32

typedef struct mistake {
    guint file; /* its place in `files` */
    uint32_t line;
    uint32_t column;
    char *text;
} mistake;

struct rn_mistakes {
    rn_sources *sources;
    GPtrArray *files;
    GArray *items;
    GHashTable *texts; /* owns them; an alias can lead to the same mistake many times */
    size_t count;
    size_t left_out;
};

rn_mistakes *rn_mistakes_new(void)
{
    rn_mistakes *mistakes = g_new0(rn_mistakes, 1);
    mistakes->sources = rn_sources_new();
    mistakes->files = g_ptr_array_new_with_free_func(g_free);
    mistakes->items = g_array_new(FALSE, FALSE, sizeof(mistake));
    mistakes->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return mistakes;
}

void rn_mistakes_free(rn_mistakes *mistakes)
{
    if (!mistakes)
        return;
    rn_sources_release(mistakes->sources);
    g_ptr_array_unref(mistakes->files);
    g_array_unref(mistakes->items);
    g_hash_table_unref(mistakes->texts);
    g_free(mistakes);
}

rn_sources *rn_mistakes_sources(const rn_mistakes *mistakes)
{
    return mistakes->sources;
}

static guint file_number(rn_mistakes *mistakes, const char *file)
{
    guint number;
    if (g_ptr_array_find_with_equal_func(mistakes->files, file, g_str_equal, &number))
        return number;
    g_ptr_array_add(mistakes->files, g_strdup(file));
    return mistakes->files->len - 1;
}

/* True if there is no room for another mistake, which is then only counted. */
static bool leaves_out(rn_mistakes *mistakes)
{
    if (mistakes->items->len < RN_MAX_MISTAKES)
        return false;
    mistakes->count++;
    mistakes->left_out++;
    return true;
}

void rn_mistake(rn_mistakes *mistakes, rn_place place, const char *format, ...)
{
    if (leaves_out(mistakes))
        return;
    mistakes->count++;
    GString *text = g_string_new(NULL);
    rn_append_escaped(text, ration_text_of(place.file));
    if (place.line > 0)
        g_string_append_printf(text, ":%u:%u", place.line, place.column);
    g_string_append(text, ": ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);

    if (g_hash_table_contains(mistakes->texts, text->str)) {
        g_string_free(text, TRUE);
        return;
    }
    mistake item = {file_number(mistakes, place.file), place.line, place.column,
                    g_string_free(text, FALSE)};
    g_hash_table_add(mistakes->texts, item.text);
    g_array_append_val(mistakes->items, item);
}

bool rn_mistake_if(rn_mistakes *mistakes, rn_place place, char *problem)
{
    if (!problem)
        return true;
    rn_mistake(mistakes, place, "%s", problem);
    g_free(problem);
    return false;
}

/* How many letters must be added, dropped, changed or swapped. Letter case is free. */
static size_t edit_distance(ration_text word, ration_text known)
{
    if (word.size > LONGEST_WORD || known.size > LONGEST_WORD)
        return SIZE_MAX;
    size_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= word.size; i++) {
        for (size_t j = 0; j <= known.size; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            bool differs = g_ascii_tolower(word.data[i - 1]) != known.data[j - 1];
            size_t least = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            least = MIN(least, edits[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && word.data[i - 1] == known.data[j - 2] &&
                word.data[i - 2] == known.data[j - 1])
                least = MIN(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = least;
        }
    }
    return edits[word.size][known.size];
}

static const char *nearest(ration_text word, const char *const *known)
{
    const char *best = NULL;
    size_t too_far = MAX(word.size / 3, 1) + 1;
    for (; *known; known++) {
        size_t distance = edit_distance(word, ration_text_of(*known));
        if (distance < too_far) {
            best = *known;
            too_far = distance;
        }
    }
    return best;
}

static char *list_of(const char *const *words)
{
    GString *list = g_string_new(words[0]);
    for (size_t i = 1; words[i]; i++)
        g_string_append_printf(list, "%s%s", words[i + 1] ? ", " : " or ", words[i]);
    return g_string_free(list, FALSE);
}

void rn_mistake_unknown(rn_mistakes *mistakes, rn_place place, const char *what, ration_text word,
                        const char *const *known)
{
    if (leaves_out(mistakes))
        return;
    const char *best = nearest(word, known);
    if (best) {
        rn_mistake(mistakes, place, "unknown %s %s; did you mean \"%s\"?", what,
                   rn_quote(word).text, best);
        return;
    }
    g_autofree char *list = list_of(known);
    rn_mistake(mistakes, place, "unknown %s %s; use %s", what, rn_quote(word).text, list);
}

void rn_mistake_stray(rn_mistakes *mistakes, rn_place place, ration_text word,
                      const char *const *known)
{
    if (leaves_out(mistakes))
        return;
    g_autofree char *list = list_of(known);
    if (nearest(word, known))
        rn_mistake_unknown(mistakes, place, "field", word, known);
    else
        rn_mistake(mistakes, place,
                   "unknown field; if it is an entry of a lookup, indent it under lookup:, and "
                   "otherwise use %s",
                   list);
}

size_t rn_mistakes_count(const rn_mistakes *mistakes)
{
    return mistakes->count;
}

static int compare_places(gconstpointer left, gconstpointer right)
{
    const mistake *a = left;
    const mistake *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return (a->column > b->column) - (a->column < b->column);
}

char *rn_mistakes_text(rn_mistakes *mistakes)
{
    if (mistakes->count == 0)
        return NULL;
    g_array_sort(mistakes->items, compare_places);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < mistakes->items->len; i++)
        g_string_append_printf(text, "%s\n", g_array_index(mistakes->items, mistake, i).text);
    if (mistakes->left_out > 0)
        g_string_append_printf(text, "and %zu more; mend these first\n", mistakes->left_out);
    return g_string_free(text, FALSE);
}
