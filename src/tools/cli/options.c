#include "tools/cli/options.h"

#include "tools/cli/commands.h"
#include "util/quantity/quantity.h"

#include <stdio.h>
#include <string.h>

enum {
    HELP_COLUMN = 27
};

/* What GOption found for one flag. */
typedef struct given {
    gboolean on;
    char *value;
    char **values;
} given;

int options_error(const cli_syntax *syntax, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "ration %s: %s\nSee \"ration %s --help\".\n", syntax->name, message,
            syntax->name);
    return EXIT_USAGE;
}

bool options_read_number(const cli_syntax *syntax, const char *flag, const char *text,
                         uint64_t least, uint64_t most, const char *advice, size_t *number)
{
    uint64_t count = 0;
    g_autofree char *mistake = rn_parse_count(ration_text_of(text), &count);
    *number = count;
    if (!mistake && count >= least && count <= most)
        return true;
    options_error(syntax, "--%s is %s; give %s", flag, rn_quote(ration_text_of(text)).text, advice);
    return false;
}

bool options_read_memory(const cli_syntax *syntax, const char *text, size_t *bytes)
{
    return options_read_number(syntax, "memory", text, RATION_MIN_MEMORY, SIZE_MAX,
                               "a size from 64KiB up, such as 256MiB", bytes);
}

static char *variable_name(const cli_flag *flag)
{
    g_autofree char *upper = g_ascii_strup(flag->name, -1);
    return g_strconcat("RATION_", g_strdelimit(upper, "-", '_'), NULL);
}

/* The man pages and bash completion are made from this layout. */
static void print_flag(const cli_flag *flag)
{
    g_autoptr(GString) form = g_string_new(NULL);
    if (flag->letter)
        g_string_append_printf(form, "-%c, ", flag->letter);
    g_string_append_printf(form, "--%s", flag->name);
    if (flag->value_name)
        g_string_append_printf(form, " %s", flag->value_name);
    printf("  %-*s  %s", HELP_COLUMN - 4, form->str, flag->help);
    if (flag->value && *flag->value)
        printf(" (default: %s)", *flag->value);
    if (flag->in_environment) {
        g_autofree char *variable = variable_name(flag);
        printf("\n%*sEnvironment: %s", HELP_COLUMN, "", variable);
    }
    putchar('\n');
}

static void print_help(const cli_syntax *syntax)
{
    printf("Usage: ration %s [FLAGS]%s%s\n\n%s\n\nFlags:\n", syntax->name,
           *syntax->arguments ? " " : "", syntax->arguments, syntax->about);
    for (const cli_flag *flag = syntax->flags; flag->name; flag++)
        print_flag(flag);
    print_flag(&(cli_flag){.name = "help", .help = "Show this help"});
    printf("\nExample:\n  %s\n", syntax->example);
}

/* Values are declared as file names, the one kind that GOption does not convert by the locale. */
static GOptionContext *context_new(const cli_flag *flags, given *found, gboolean *help)
{
    GOptionContext *context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    GOptionEntry entries[] = {{.long_name = "help", .short_name = 'h', .arg_data = help}, {0}};
    g_option_context_add_main_entries(context, entries, NULL);
    for (size_t i = 0; flags[i].name; i++) {
        entries[0] = (GOptionEntry){
            .long_name = flags[i].name,
            .short_name = flags[i].letter,
            .arg = flags[i].value ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
            .arg_data = flags[i].value ? (void *)&found[i].value : (void *)&found[i].on,
        };
        if (flags[i].values) {
            entries[0].arg = G_OPTION_ARG_FILENAME_ARRAY;
            entries[0].arg_data = &found[i].values;
        }
        g_option_context_add_main_entries(context, entries, NULL);
    }
    return context;
}

/* GOption would take "--shadow=false" for "--shadow". */
static bool refuse_switch_values(const cli_syntax *syntax, int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        for (const cli_flag *flag = syntax->flags; flag->name; flag++) {
            g_autofree char *with_value = g_strconcat("--", flag->name, "=", NULL);
            if (flag->on && g_str_has_prefix(argv[i], with_value)) {
                options_error(syntax, "--%s takes no value; give it alone or leave it out",
                              flag->name);
                return false;
            }
        }
    }
    return true;
}

static bool read_environment(const cli_syntax *syntax, const cli_flag *flag)
{
    static const char *const yes[] = {"1", "true", "yes", "on", NULL};
    static const char *const no[] = {"0", "false", "no", "off", NULL};
    g_autofree char *variable = variable_name(flag);
    const char *text = g_getenv(variable);
    if (!text || !*text)
        return true;
    if (flag->value) {
        *flag->value = text;
        return true;
    }
    g_autofree char *word = g_ascii_strdown(text, -1);
    *flag->on = g_strv_contains(yes, word);
    if (*flag->on || g_strv_contains(no, word))
        return true;
    g_autofree char *escaped = g_strescape(text, NULL);
    options_error(syntax, "%s is \"%s\"; set it to true or false", variable, escaped);
    return false;
}

/* So that they last, as interned strings do. */
static const char *const *keep_values(char **values)
{
    static GSList *kept;
    kept = g_slist_prepend(kept, g_strdupv(values));
    return kept->data;
}

static bool store_flags(const cli_syntax *syntax, const given *found)
{
    for (const cli_flag *flag = syntax->flags; flag->name; flag++, found++) {
        if (found->value)
            *flag->value = g_intern_string(found->value);
        else if (found->values)
            *flag->values = keep_values(found->values);
        else if (found->on)
            *flag->on = true;
        else if (flag->in_environment && !read_environment(syntax, flag))
            return false;
    }
    return true;
}

/* GOption leaves "--" in place when something after it starts with a dash. */
static void store_arguments(int argc, char **argv, cli_line *line)
{
    bool separated = false;
    line->arguments = argv + 1;
    for (int i = 1; i < argc; i++) {
        if (!separated && strcmp(argv[i], "--") == 0)
            separated = true;
        else
            line->arguments[line->argument_count++] = argv[i];
    }
}

bool options_parse(const cli_syntax *syntax, int argc, char **argv, cli_line *line)
{
    *line = (cli_line){.exit_code = EXIT_USAGE};
    if (!refuse_switch_values(syntax, argc, argv))
        return false;

    size_t flag_count = 0;
    while (syntax->flags[flag_count].name)
        flag_count++;
    given *found = g_new0(given, flag_count);
    gboolean help = FALSE;
    g_autoptr(GOptionContext) context = context_new(syntax->flags, found, &help);
    g_autoptr(GError) error = NULL;

    bool go_on = false;
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        options_error(syntax, "%s", error->message);
    } else if (help) {
        print_help(syntax);
        line->exit_code = EXIT_YES;
    } else {
        store_arguments(argc, argv, line);
        go_on = store_flags(syntax, found);
    }
    for (size_t i = 0; i < flag_count; i++) {
        g_free(found[i].value);
        g_strfreev(found[i].values);
    }
    g_free(found);
    return go_on;
}
