/* ration table: reads and changes a server's tables. */
#include "policy/tables.h"
#include "tools/cli/admin_text.h"
#include "tools/cli/columns.h"
#include "tools/cli/commands.h"
#include "tools/cli/form.h"
#include "tools/cli/report.h"
#include "tools/cli/table_import.h"
#include "util/figures/figures.h"
#include "util/text/append.h"

typedef struct table_job {
    table_client client;
    const cli_syntax *syntax;
    char **words; /* after the table's name */
    size_t word_count;
    import_flags flags;
    const char *search;
    bool all;
    size_t listed;
} table_job;

static void print_row(const char *opening, const json_t *row)
{
    g_autoptr(GString) line = g_string_new(opening);
    append_word(line, text_at(row, "key"));
    append_pairs(line, json_object_get(row, "columns"));
    puts(line->str);
}

static int ask_row(table_job *job, const char *method, const json_t *columns, const char *opening)
{
    g_autoptr(json_t) row = table_client_ask_row(&job->client, method, job->words[0], columns);
    if (!row)
        return EXIT_USAGE;
    if (is_set(row, "warning"))
        print_safely(stderr, "note: %s", text_at(row, "warning"));
    if (job->flags.json)
        report_json(g_steal_pointer(&row));
    else
        print_row(opening, row);
    return EXIT_YES;
}

static int set(table_job *job)
{
    g_autoptr(json_t) columns = json_object();
    for (size_t i = 1; i < job->word_count; i++) {
        g_auto(GStrv) pair = form_read_pair(job->syntax, job->words[i]);
        if (!pair)
            return EXIT_USAGE;
        bool is_repeated = json_object_get(columns, pair[0]) != NULL;
        if (is_repeated || json_object_set_new(columns, pair[0], json_string(pair[1])) != 0)
            return options_error(job->syntax, "the column %s is %s",
                                 rn_quote(ration_text_of(pair[0])).text,
                                 is_repeated ? "given twice" : "not UTF-8");
    }
    return ask_row(job, "PUT", columns, "Set ");
}

static int get(table_job *job)
{
    return ask_row(job, "GET", NULL, "");
}

static int remove_row(table_job *job)
{
    if (job->all == (job->word_count > 0))
        return options_error(job->syntax, "give the row's key, or else --all");
    return job->all ? table_remove_all(&job->client, job->flags.json)
                    : ask_row(job, "DELETE", NULL, "Removed ");
}

static void print_listed(void *context, const json_t *row)
{
    table_job *job = context;
    if (job->flags.json) {
        fputs(job->listed ? "," : "{\"rows\":[", stdout);
        json_dumpf(row, stdout, JSON_COMPACT);
    } else {
        print_row("", row);
    }
    job->listed++;
}

/* It prints each page as it comes. With --json they make one answer, as of a single page. */
static int list_rows(table_job *job)
{
    if (!table_client_visit(&job->client, job->search, print_listed, job))
        return EXIT_USAGE;
    if (job->flags.json)
        printf("%s],\"next\":null}\n", job->listed ? "" : "{\"rows\":[");
    else if (!job->listed)
        printf("The table %s has no %srows.\n", job->client.name, job->search ? "such " : "");
    return EXIT_YES;
}

static char *use_text(const json_t *table)
{
    const json_t *columns = json_object_get(table, "columns");
    g_autoptr(GString) text = g_string_new(is_set(table, "by") ? "" : "nothing");
    for (size_t i = 0; i < json_array_size(columns); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               json_string_value(json_array_get(columns, i)) ?: "");
    if (is_set(table, "by"))
        g_string_append_printf(text, " by %s%s", text_at(table, "by"),
                               is_set(table, "secret") ? ", which is secret" : "");
    GString *printable = g_string_new(NULL);
    text_append_printable(printable, text->str);
    return g_string_free(printable, FALSE);
}

static int list_tables(table_job *job)
{
    g_autoptr(json_t) reply = table_client_list_tables(&job->client);
    if (!reply)
        return EXIT_USAGE;
    const json_t *tables = json_object_get(reply, "tables");
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(cells, g_strdup("TABLE"));
    g_ptr_array_add(cells, g_strdup("ROWS"));
    g_ptr_array_add(cells, g_strdup("THE POLICY READS"));
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        g_ptr_array_add(cells, g_strescape(text_at(table, "name"), NULL));
        g_ptr_array_add(cells, g_strdup(figure_count((uint64_t)number_at(table, "rows")).text));
        g_ptr_array_add(cells, use_text(table));
    }
    if (job->flags.json)
        report_json(g_steal_pointer(&reply));
    else if (json_array_size(tables))
        columns_print(cells, 3);
    else
        puts("There are no tables.");
    return EXIT_YES;
}

static int import(table_job *job)
{
    return table_import(&job->client, job->words[0], job->flags);
}

static const struct {
    const char *name, *arguments;
    size_t least_words, most_words;
    int (*run)(table_job *job);
} actions[] = {
    {"set", "NAME KEY [COLUMN=VALUE ...]", 1, SIZE_MAX, set},
    {"get", "NAME KEY", 1, 1, get},
    {"remove", "NAME KEY", 0, 1, remove_row},
    {"list", "[NAME]", 0, 0, list_rows},
    {"import", "NAME FILE.csv", 1, 1, import},
};

static int run(table_job *job, const cli_line *line)
{
    const char *name = line->argument_count ? line->arguments[0] : "";
    size_t i = 0;
    while (i < G_N_ELEMENTS(actions) && strcmp(name, actions[i].name) != 0)
        i++;
    if (i == G_N_ELEMENTS(actions))
        return options_error(job->syntax, "begin with set, get, remove, list or import");
    bool has_table = line->argument_count > 1;
    if (((job->flags.replaces || job->flags.is_trial) && actions[i].run != import) ||
        (job->search && (actions[i].run != list_rows || !has_table)) ||
        (job->all && actions[i].run != remove_row))
        return options_error(job->syntax, "--replace and --dry-run go only with import, --search "
                                          "with list NAME, and --all with remove");
    if (!has_table && actions[i].run == list_rows)
        return list_tables(job);
    job->word_count = has_table ? line->argument_count - 2 : 0;
    if (!has_table || job->word_count < actions[i].least_words ||
        job->word_count > actions[i].most_words)
        return options_error(job->syntax, "write it as: ration table %s %s", name,
                             actions[i].arguments);
    job->client.name = line->arguments[1];
    job->words = line->arguments + 2;
    if (!rn_is_table_name(ration_text_of(job->client.name)))
        return options_error(job->syntax, "the table's name must be " RN_TABLE_NAME_FORM);
    return actions[i].run(job);
}

int table_command(int argc, char **argv)
{
    cli_syntax syntax = {
        .name = "table",
        .arguments = "set|get|remove|list|import [NAME [KEY|FILE] ...]",
        .about =
            "Reads and changes the tables in which a policy looks up its attributes.\n"
            "\"set NAME KEY COLUMN=VALUE ...\" replaces all the columns of one row, and\n"
            "\"get NAME KEY\" and \"remove NAME KEY\" show and remove it. \"list\" shows the\n"
            "tables, and \"list NAME\" the rows of one. \"import NAME FILE\" takes CSV with a\n"
            "header and the keys in its first column, or \"-\" for standard input. It checks\n"
            "the whole file before it changes anything.",
        .example = "ration table set customers acme plan=pro quota=50k",
    };
    table_job job = {.client.admin = admin_client_of(&syntax), .syntax = &syntax};
    const cli_flag flags[] = {
        {"replace", "With import: remove the rows that the file lacks", .on = &job.flags.replaces},
        {"dry-run", "With import: say what would change", .on = &job.flags.is_trial},
        {"search", "With list: only rows with this in a key or value", .value = &job.search,
         .value_name = "TEXT"},
        {"all", "With remove: every row of the table", .on = &job.all},
        ADMIN_CLIENT_FLAGS(job.client.admin),
        {0},
    };
    syntax.flags = flags;
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    job.flags.json = job.client.admin.json;
    job.client.admin.json = false;
    return run(&job, &line);
}
