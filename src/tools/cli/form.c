#include "tools/cli/form.h"

#include "util/text/text.h"

/* The argument is not quoted back, as it may be a secret that lacks its name. */
GStrv form_read_pair(const cli_syntax *syntax, const char *argument)
{
    g_auto(GStrv) pair = g_strsplit(argument, "=", 2);
    if (g_strv_length(pair) == 2 && *pair[0])
        return g_steal_pointer(&pair);
    g_autoptr(GString) shown = g_string_new(NULL);
    rn_append_escaped(shown, rn_secret_prefix(ration_text_of(argument)));
    options_error(syntax, "the argument \"%s...\" is not NAME=VALUE, such as user=ann", shown->str);
    return NULL;
}

void form_add_pair(GString *form, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_uri_escaped(g_string_append(form, form->len ? "&" : ""), name, NULL, FALSE);
    g_string_append_uri_escaped(g_string_append_c(form, '='), value, NULL, FALSE);
}

char *form_from_line(const cli_syntax *syntax, const cli_line *line, const char *cost,
                     const char *rules)
{
    g_autoptr(GString) form = g_string_new(NULL);
    for (size_t i = 0; i < line->argument_count; i++) {
        g_auto(GStrv) pair = form_read_pair(syntax, line->arguments[i]);
        if (!pair)
            return NULL;
        form_add_pair(form, pair[0], pair[1]);
    }
    form_add_pair(form, "cost", cost);
    form_add_pair(form, "rules", rules);
    return g_strdup(form->str);
}
