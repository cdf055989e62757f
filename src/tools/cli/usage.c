/* ration usage: what each key of a rule has used. It prints each page as it comes. */
#include "tools/cli/admin_client.h"
#include "tools/cli/admin_text.h"
#include "tools/cli/commands.h"
#include "tools/cli/form.h"
#include "util/figures/figures.h"

typedef struct usage_report {
    bool as_csv, as_json;
    size_t count;
} usage_report;

static void print_row(const json_t *row, bool is_first)
{
    static const char form[] = "%-20s  %-20s  %13s  %13s%s\n";
    if (is_first)
        printf(form, "START", "END", "USED", "LIMIT", "  KEY");
    g_autofree char *start = time_at(row, "start"), *end = time_at(row, "end");
    g_autoptr(GString) key = g_string_new(NULL);
    append_pairs(key, json_object_get(row, "attributes"));
    printf(form, start, end, figure_count((uint64_t)number_at(row, "used")).text,
           is_set(row, "limit") ? figure_count((uint64_t)number_at(row, "limit")).text
                                : "unlimited",
           key->str);
}

static void print_page(void *context, const json_t *page)
{
    usage_report *report = context;
    fputs(text_at(page, "csv"), stdout);
    const json_t *rows = json_object_get(page, "usage");
    for (size_t i = 0; i < json_array_size(rows); i++, report->count++) {
        if (report->as_json) {
            fputs(report->count ? "," : "{\"usage\":[", stdout);
            json_dumpf(json_array_get(rows, i), stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
        } else {
            print_row(json_array_get(rows, i), report->count == 0);
        }
    }
}

/* NULL after reporting a mistake. */
static char *target_of(const cli_syntax *syntax, const cli_line *line, const char *at, bool as_csv)
{
    g_autoptr(GString) query = g_string_new(NULL);
    form_add_pair(query, "rule", line->arguments[0]);
    form_add_pair(query, "at", at);
    form_add_pair(query, "format", as_csv ? "csv" : NULL);
    for (size_t i = 1; i < line->argument_count; i++) {
        g_auto(GStrv) pair = form_read_pair(syntax, line->arguments[i]);
        if (!pair)
            return NULL;
        g_autofree char *name = g_strconcat("attribute.", pair[0], NULL);
        form_add_pair(query, name, pair[1]);
    }
    return g_strconcat("/v1/usage?", query->str, NULL);
}

int usage_command(int argc, char **argv)
{
    cli_syntax syntax = {
        .name = "usage",
        .arguments = "RULE [NAME=VALUE ...]",
        .about =
            "Lists what each key has used of a rule that has a history: its window that holds\n"
            "a time, with the total and the limit. NAME=VALUE picks keys by an attribute.",
        .example = "ration usage monthly --at 2027-01-31 --csv > january.csv",
    };
    admin_client client = admin_client_of(&syntax);
    usage_report report = {0};
    const char *at = NULL;
    const cli_flag flags[] = {
        {"at", "A date or time, or all for every window (default: now)", .value = &at,
         .value_name = "TIME"},
        {"csv", "Print CSV, for a spreadsheet or a billing system", .on = &report.as_csv},
        ADMIN_CLIENT_FLAGS(client),
        {0},
    };
    syntax.flags = flags;
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    if (!line.argument_count || strchr(line.arguments[0], '='))
        return options_error(&syntax, "name the rule first, such as: monthly account=acme");
    if (report.as_csv && client.json)
        return options_error(&syntax, "give --csv or --json, not both");
    report.as_json = client.json;
    client.json = false;
    g_autofree char *target = target_of(&syntax, &line, at, report.as_csv);
    if (!target ||
        !admin_client_visit(&client, target, report.as_csv ? "csv" : "usage", print_page, &report))
        return EXIT_USAGE;
    if (report.as_json)
        printf("%s],\"next\":null}\n", report.count ? "" : "{\"usage\":[");
    else if (!report.as_csv && !report.count)
        puts("There is no such usage.");
    return EXIT_YES;
}
