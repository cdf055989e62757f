/* ration export and ration import. The file has one JSON object on each line: a first that names
 * the format, the server's items, and a last that counts them, so that a file cut short is refused.
 */
#include "tools/cli/admin_client.h"
#include "tools/cli/admin_text.h"
#include "tools/cli/commands.h"
#include "tools/cli/report.h"
#include "util/csv/reader.h"
#include "util/figures/figures.h"

#define FORMAT 1

/* Within what a request may hold. */
#define BATCH_ITEMS 1000
#define BATCH_BYTES ((size_t)256 * 1024)

static const char *const types[] = {"row", "override", "usage"};

typedef struct item_counts {
    size_t of_type[G_N_ELEMENTS(types)], total;
} item_counts;

static void count_item(item_counts *counts, const json_t *item)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        counts->of_type[i] += strcmp(text_at(item, "type"), types[i]) == 0;
    counts->total++;
}

static void print_counts(FILE *out, const char *verb, const item_counts *counts)
{
    fprintf(
        out, "%s %s, %s and the usage of %s.\n", verb, figure_of(counts->of_type[0], "row").text,
        figure_of(counts->of_type[1], "override").text, figure_of(counts->of_type[2], "key").text);
}

/* ---- Export ---- */

static void write_head(json_t *unmoved)
{
    report_json(json_pack("{s:i, s:O}", "ration_export", FORMAT, "unmoved", unmoved));
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(unmoved); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               json_string_value(json_array_get(unmoved, i)) ?: "");
    if (names->len)
        print_safely(stderr, "note: these rules have no history, so their use does not move: %s",
                     names->str);
}

static void write_page(void *counts, const json_t *page)
{
    if (json_object_get(page, "unmoved"))
        write_head(json_object_get(page, "unmoved"));
    const json_t *items = json_object_get(page, "items");
    for (size_t i = 0; i < json_array_size(items); i++) {
        report_json(json_incref(json_array_get(items, i)));
        count_item(counts, json_array_get(items, i));
    }
}

int export_command(int argc, char **argv)
{
    cli_syntax syntax = {
        .name = "export",
        .arguments = "> FILE",
        .about =
            "Writes a server's tables, its overrides, and the present and past windows of its\n"
            "rules that have a history, for \"ration import\" into another deployment.\n"
            "It names the other rules, whose use cannot move. The output is always JSON.",
        .example = "ration export > plans.jsonl",
    };
    admin_client client = admin_client_of(&syntax);
    const cli_flag flags[] = {ADMIN_CLIENT_FLAGS(client), {0}};
    syntax.flags = flags;
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    if (line.argument_count)
        return options_error(&syntax, "it writes to standard output; write: ration export > FILE");
    client.json = false;
    item_counts counts = {0};
    if (!admin_client_visit(&client, "/v1/export?", "items", write_page, &counts))
        return EXIT_USAGE;
    report_json(json_pack("{s:I}", "item_count", (json_int_t)counts.total));
    if (fflush(stdout) == 0 && !ferror(stdout))
        print_counts(stderr, "Exported", &counts);
    return EXIT_YES;
}

/* ---- Import ---- */

typedef struct import_pass {
    admin_client *client;
    const char *name; /* of the file */
    bool is_trial;

    unsigned line;
    bool has_begun, has_ended;
    item_counts counts;
    GString *batch;
    unsigned lines[BATCH_ITEMS];
    size_t batch_count;
} import_pass;

/* Returns false. A line of 0 is left out. */
static bool complain(const char *name, unsigned line, const char *cause)
{
    if (line)
        print_safely(stderr, "ration import: %s:%u: %s", name, line, cause);
    else
        print_safely(stderr, "ration import: %s: %s", name, cause);
    return false;
}

static bool send_batch(import_pass *pass)
{
    g_autofree char *body = g_strconcat("{\"dry_run\":", pass->is_trial ? "true" : "false",
                                        ",\"items\":[", pass->batch->str, "]}", NULL);
    g_autoptr(json_t) reply = admin_client_try(
        pass->client, &(http_request){"POST", "/v1/import", "application/json", body}, "items",
        "item");
    g_string_truncate(pass->batch, 0);
    pass->batch_count = 0;
    if (!json_object_get(reply, "item"))
        return reply != NULL;
    return complain(pass->name, pass->lines[(size_t)number_at(reply, "item") % BATCH_ITEMS],
                    admin_client_cause(reply));
}

static const char *find_mistake(const import_pass *pass, const json_t *object)
{
    if (!pass->has_begun && !json_is_integer(json_object_get(object, "ration_export")))
        return "this is not the start of an export; give a file that \"ration export\" wrote";
    if (!pass->has_begun)
        return number_at(object, "ration_export") == FORMAT ? NULL : "a newer Ration wrote this";
    if (pass->has_ended)
        return "the export has ended above; import one file at a time";
    if (!json_is_object(object))
        return "the line is not one JSON object, so the file is damaged or cut short";
    if (json_object_get(object, "item_count") &&
        number_at(object, "item_count") != (double)pass->counts.total)
        return "there is another number of items above; if you changed that, change item_count too";
    return NULL;
}

static bool take_line(import_pass *pass, ration_text text)
{
    g_autoptr(json_t) object = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, NULL);
    const char *mistake = find_mistake(pass, object);
    if (mistake)
        return complain(pass->name, pass->line, mistake);
    pass->has_ended = json_object_get(object, "item_count") != NULL;
    if (!pass->has_begun || pass->has_ended)
        return pass->has_begun = true;
    if (pass->batch_count &&
        (pass->batch_count == BATCH_ITEMS || pass->batch->len + text.size > BATCH_BYTES) &&
        !send_batch(pass))
        return false;
    g_string_append(pass->batch, pass->batch_count ? "," : "");
    g_string_append_len(pass->batch, text.data, (gssize)text.size);
    pass->lines[pass->batch_count++] = pass->line;
    count_item(&pass->counts, object);
    return true;
}

static bool run_pass(import_pass *pass, const char *text)
{
    g_autoptr(GString) batch = g_string_new(NULL);
    pass->batch = batch;
    for (pass->line = 1; *text; pass->line++) {
        size_t size = strcspn(text, "\r\n");
        ration_text line = rn_text_trim((ration_text){text, size});
        if (line.size && !take_line(pass, line))
            return false;
        text += size + (text[size] != '\0') + (text[size] == '\r' && text[size + 1] == '\n');
    }
    if (!pass->has_ended)
        return complain(pass->name, 0, "the file is empty or cut short; export it again");
    return send_batch(pass);
}

/* NULL after saying why. */
static char *read_file(const char *path, const char *name)
{
    g_autofree char *bytes = NULL;
    size_t size;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &bytes, &size, &error)) {
        print_safely(stderr, "ration import: %s: cannot be read%s", name,
                     strrchr(error->message, ':') ?: "");
        return NULL;
    }
    const char *problem;
    unsigned line;
    char *text = rn_csv_decode((ration_text){bytes, size}, &problem, &line);
    if (!text)
        complain(name, line, "this is not UTF-8 text; give the file as \"ration export\" wrote it");
    return text;
}

static int import(admin_client *client, const char *path, bool is_trial)
{
    bool is_piped = strcmp(path, "-") == 0, as_json = client->json;
    client->json = false;
    g_autofree char *name = is_piped ? g_strdup("standard input") : g_filename_display_name(path);
    g_autofree char *text = read_file(is_piped ? "/dev/stdin" : path, name);
    import_pass trial = {client, name, .is_trial = true};
    bool is_sound = text && run_pass(&trial, text);
    if (!is_sound || (!is_trial && !run_pass(&(import_pass){client, .name = name}, text))) {
        fputs(is_sound ? "The import stopped part of the way; run it again.\n"
                       : "Nothing was changed.\n",
              stderr);
        return EXIT_USAGE;
    }
    const size_t *counts = trial.counts.of_type;
    if (as_json)
        report_json(json_pack("{s:I, s:I, s:I}", "rows", (json_int_t)counts[0], "overrides",
                              (json_int_t)counts[1], "keys", (json_int_t)counts[2]));
    else
        print_counts(stdout, is_trial ? "Would import" : "Imported", &trial.counts);
    return EXIT_YES;
}

int import_command(int argc, char **argv)
{
    cli_syntax syntax = {
        .name = "import",
        .arguments = "FILE",
        .about = "Gives a server what \"ration export\" wrote, from a file or \"-\" for standard\n"
                 "input. It checks the whole file before it changes anything. Usage is added to\n"
                 "what the server has counted itself, and only once if it is imported again.",
        .example = "ration import plans.jsonl --server http://10.0.0.2:7430",
    };
    admin_client client = admin_client_of(&syntax);
    bool is_trial = false;
    const cli_flag flags[] = {
        {"dry-run", "Only check the file", .on = &is_trial}, ADMIN_CLIENT_FLAGS(client), {0}};
    syntax.flags = flags;
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    if (line.argument_count != 1)
        return options_error(&syntax, "name one file; for CSV, use \"ration table import\"");
    return import(&client, line.arguments[0], is_trial);
}
