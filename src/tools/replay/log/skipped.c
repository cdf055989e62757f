#include "tools/replay/log/skipped.h"

void skipped_add(skipped *list, const char *log_name, uint64_t line_number, const char *problem,
                 ration_text text)
{
    if (list->count < SKIPPED_SHOWN)
        list->first[list->count] = (skipped_line){
            log_name, line_number,
            text.size ? g_strconcat(problem, ": ", rn_quote(text).text, NULL) : g_strdup(problem)};
    list->count++;
}

void skipped_clear(skipped *list)
{
    for (size_t i = 0; i < SKIPPED_SHOWN; i++)
        g_free(list->first[i].problem);
    *list = (skipped){0};
}

void skipped_take(skipped *list, skipped *more)
{
    for (uint64_t i = 0; i < more->count && list->count + i < SKIPPED_SHOWN; i++) {
        list->first[list->count + i] = more->first[i];
        more->first[i].problem = NULL;
    }
    list->count += more->count;
    skipped_clear(more);
}
