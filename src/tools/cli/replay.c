#include "tools/replay/replay.h"
#include "server/rows/preload.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/cli/report.h"
#include "util/text/names.h"
#include "util/text/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_REORDER 1000000000
#define MAX_TOP 10000

typedef struct replay_flags {
    const char *limit;
    const char *burst;
    const char *algorithm;
    const char *trusted_proxies;
    const char *reorder;
    const char *memory;
    const char *top;
    const char *page_path;
    bool compare;
    bool json;
} replay_flags;

/* These report a mistake and give false. */

static bool read_numbers(const cli_syntax *syntax, const replay_flags *flags,
                         replay_options *options)
{
    return options_read_number(syntax, "reorder", flags->reorder, 0, MAX_REORDER,
                               "a number of requests up to 1G, such as 2M",
                               &options->reorder_count) &&
           options_read_memory(syntax, flags->memory, &options->memory_bytes) &&
           options_read_number(syntax, "top", flags->top, 0, MAX_TOP, "a number up to 10000",
                               &options->top_count);
}

static char *add_algorithm(json_t *rule, const replay_flags *flags)
{
    const char *name = flags->algorithm;
    if (!name)
        return NULL;
    for (ration_algorithm algorithm = 0; algorithm < RN_ALGORITHM_COUNT; algorithm++) {
        if (rn_is_rate(algorithm) && strcmp(name, ration_algorithm_name(algorithm)) == 0) {
            json_object_set_new(rule, "algorithm", json_string(name));
            return NULL;
        }
    }
    return g_strdup_printf("--algorithm is %s; give %s", rn_quote(ration_text_of(name)).text,
                           rn_algorithm_names(rn_is_rate, " or ").text);
}

static char **split_networks(const char *list)
{
    g_autofree char *valid = g_utf8_make_valid(list, -1);
    char **networks = g_strsplit(valid, ",", -1);
    for (char **network = networks; *network; network++)
        g_strstrip(*network);
    return networks;
}

/* The flags as a policy in JSON, so that the policy's reader checks them. */
static char *write_policy(const replay_flags *flags, char *const *networks, char **text)
{
    g_autofree char *limit = g_utf8_make_valid(flags->limit, -1);
    g_autofree char *burst = flags->burst ? g_utf8_make_valid(flags->burst, -1) : NULL;
    json_t *rule = json_pack("{s:s, s:s, s:s, s:s*}", "name", "default", "key", "ip", "limit",
                             limit, "burst", burst);
    json_t *policy = json_pack("{s:[o]}", "rules", rule);
    if (networks) {
        json_t *proxies = json_array();
        for (; *networks; networks++)
            json_array_append_new(proxies, json_string(*networks));
        json_object_set_new(policy, "trusted_proxies", proxies);
    }
    char *mistake = add_algorithm(rule, flags);
    *text = json_dumps(policy, 0);
    json_decref(policy);
    return mistake;
}

static bool policy_from_flags(const cli_syntax *syntax, const replay_flags *flags,
                              replay_options *options)
{
    if (flags->trusted_proxies)
        options->trusted_proxies = split_networks(flags->trusted_proxies);
    g_autofree char *text = NULL;
    g_autofree char *mistake = write_policy(flags, options->trusted_proxies, &text);
    if (!mistake &&
        ration_policy_parse(text, strlen(text), "flags", &options->policy, &mistake) == RATION_OK)
        return true;
    /* Places in a text that the user never saw would not help. */
    g_autoptr(GRegex) place = g_regex_new("^flags:\\d+:\\d+: ", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *cause = g_regex_replace_literal(place, mistake, -1, 0, "", 0, NULL);
    options_error(syntax, "%s", g_strchomp(cause));
    return false;
}

static bool policy_from_file(const cli_syntax *syntax, const replay_flags *flags, cli_line *line,
                             ration_policy **policy)
{
    if (line->argument_count == 0) {
        options_error(syntax, "give a policy file, or one limit such as --limit 100/min, and logs");
        return false;
    }
    if (flags->burst || flags->algorithm || flags->trusted_proxies) {
        options_error(syntax, "--burst, --algorithm and --trusted-proxies go with --limit; with a "
                              "policy file, set them there");
        return false;
    }
    const char *path = *line->arguments++;
    line->argument_count--;
    g_autofree char *errors = NULL;
    if (ration_policy_load(path, policy, &errors) == RATION_OK)
        return true;
    report_errors(errors);
    if (!g_str_has_suffix(path, ".yaml") && !g_str_has_suffix(path, ".yml"))
        options_error(syntax, "the first argument is the policy; to do without one, add --limit");
    return false;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool holds_other_than_a_page(const char *path)
{
    static const char page_start[] = "<!doctype html";
    if (g_str_has_suffix(path, ".html") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    FILE *file = fopen(path, "re");
    if (!file)
        return true;
    char start[sizeof page_start] = "";
    size_t size = fread(start, 1, strlen(page_start), file);
    fclose(file);
    return size && g_ascii_strcasecmp(start, page_start) != 0;
}

/* With the file name forgotten, "--html *.log" would overwrite the first log. */
static bool may_write_page(const cli_syntax *syntax, const char *path, const cli_line *line)
{
    g_autofree char *folder = g_path_get_dirname(path);
    bool is_input = false;
    for (size_t i = 0; i < line->argument_count; i++)
        is_input |= is_same_file(path, line->arguments[i]);
    const char *problem = NULL;
    if (is_input || g_regex_match_simple("[._](log(\\.\\d+)?|gz|ya?ml)$", path, 0, 0) ||
        holds_other_than_a_page(path))
        problem = "it looks like a log or a policy; name the page, as in --html report.html";
    else if (!*path || strcmp(path, "-") == 0 || g_file_test(path, G_FILE_TEST_IS_DIR))
        problem = "name a file, as in --html report.html";
    else if (access(path, W_OK) != 0 && (errno != ENOENT || access(folder, W_OK) != 0))
        problem = strerror(errno);
    if (problem)
        options_error(syntax, "--html cannot write %s: %s", rn_quote(ration_text_of(path)).text,
                      problem);
    return !problem;
}

static bool find_logs(const cli_syntax *syntax, const cli_line *line, replay_options *options)
{
    static char *const standard_input[] = {"-"};
    options->paths = line->argument_count ? line->arguments : standard_input;
    options->path_count = MAX(line->argument_count, 1);
    size_t stdin_count = 0;
    for (size_t i = 0; i < options->path_count; i++)
        stdin_count += strcmp(options->paths[i], "-") == 0;
    if (stdin_count > 1)
        options_error(syntax, "standard input can be read only once; give one \"-\"");
    else if (line->argument_count == 0 && isatty(STDIN_FILENO))
        options_error(syntax, "give a log file, or pipe a log in");
    else
        return true;
    return false;
}

static bool save_page(const char *path, const json_t *results)
{
    g_autoptr(GString) page = g_string_new(NULL);
    replay_write_page(page, results);
    FILE *file = fopen(path, "we");
    bool is_saved = file && fputs(page->str, file) != EOF;
    if (file && fclose(file) == 0 && is_saved)
        return true;
    const char *cause = strerror(errno);
    fprintf(stderr, "ration replay: cannot write %s: %s\n", rn_quote(ration_text_of(path)).text,
            cause);
    return false;
}

static int run(const replay_options *options, const replay_flags *flags)
{
    g_autofree char *error = NULL;
    json_t *results = replay_run(options, &error);
    if (!results) {
        fprintf(stderr, "ration replay: %s\n", error);
        return EXIT_USAGE;
    }
    bool is_saved = !flags->page_path || save_page(flags->page_path, results);
    if (flags->json) {
        report_json(results);
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        replay_write_text(text, results, flags->compare);
        fputs(text->str, stdout);
        json_decref(results);
    }
    return is_saved ? EXIT_YES : EXIT_USAGE;
}

int replay_command(int argc, char **argv)
{
    replay_flags flags = {.reorder = "200k", .memory = "256MiB", .top = "10"};
    replay_options options = {.shows_progress = isatty(STDERR_FILENO)};
    const cli_flag table[] = {
        {"limit", "In place of a policy: one limit, keyed by ip", .value = &flags.limit, "LIMIT"},
        {"burst", "With --limit: the size of the bucket", .value = &flags.burst, "N"},
        {"algorithm", "With --limit: another than token_bucket", .value = &flags.algorithm, "NAME"},
        {"trusted-proxies", "With --limit: whose X-Forwarded-For to believe",
         .value = &flags.trusted_proxies, "NETS"},
        {"nginx-format", "An nginx log_format string, for other formats",
         .value = &options.log_format, "FORMAT"},
        {"field", "Where JSON or CSV has a field; may be repeated", .values = &options.fields,
         .value_name = "NAME=PATH"},
        PRELOAD_FLAG(options.tables),
        {"compare", "Show the five rate algorithms side by side", .on = &flags.compare},
        {"suggest", "Find limits that spare 99% and 99.9% of clients", .on = &options.suggests},
        {"html", "Also write the report as one page, with charts", .value = &flags.page_path,
         "FILE"},
        {"json", "Print the report as JSON", .on = &flags.json},
        {"top", "How many keys to list", .value = &flags.top, "N"},
        {"reorder", "Requests held back to sort by time", .value = &flags.reorder, "N"},
        {"memory", "The cap on counters, as in serve", .value = &flags.memory, "SIZE"},
        {0},
    };
    const cli_syntax syntax = {
        .name = "replay",
        .arguments = "[POLICY] [LOG ...]",
        .about =
            "Shows what a policy would have done to the requests in access logs, on the logs'\n"
            "own clock. It recognises the logs of nginx, Apache, Caddy, Traefik, HAProxy,\n"
            "Envoy, Kong, IIS, Nginx Proxy Manager, AWS (ALB, ELB, CloudFront, S3), Azure,\n"
            "Google Cloud, Cloudflare and Heroku, and JSON, CSV and logfmt, also as Docker,\n"
            "Kubernetes or syslog pass them on. They may be gzipped and in any order; with\n"
            "none, or \"-\", it reads standard input.",
        .example = "ration replay --limit 30/min --suggest /var/log/nginx/access.log*",
        .flags = table,
    };
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    options.is_from_limit = flags.limit != NULL;
    options.compares = flags.compare || flags.page_path;
    bool is_ready = read_numbers(&syntax, &flags, &options) &&
                    (!flags.page_path || may_write_page(&syntax, flags.page_path, &line)) &&
                    (flags.limit ? policy_from_flags(&syntax, &flags, &options)
                                 : policy_from_file(&syntax, &flags, &line, &options.policy)) &&
                    find_logs(&syntax, &line, &options);
    int exit_code = is_ready ? run(&options, &flags) : EXIT_USAGE;
    ration_policy_free(options.policy);
    g_strfreev(options.trusted_proxies);
    return exit_code;
}
