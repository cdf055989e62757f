/* ration test: runs scenario files and reports how each went. */
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/cli/report.h"
#include "tools/scenario/run.h"

#include <inttypes.h>

typedef struct results {
    const char *redis_url; /* or NULL */
    FILE *out;             /* for the plain report */
    FILE *answers;         /* or NULL */
    json_t *files;         /* NULL unless the report is JSON */
} results;

typedef struct file_result {
    const results *all;
    json_t *failures;
} file_result;

static void print_failure(FILE *out, const scenario_failure *failure)
{
    report_path(out, failure->place.file);
    fprintf(out, ":%u:%u: step %zu", failure->place.line, failure->place.column,
            failure->step_number);
    if (failure->repeat_count > 1)
        fprintf(out, ", repeat %" PRIu64 " of %" PRIu64, failure->repeat_number,
                failure->repeat_count);
    fprintf(out, ": %s: expected %s, got %s\n", failure->field, failure->expected, failure->actual);
}

static json_t *failure_json(const scenario_failure *failure)
{
    json_t *item = json_object();
    json_object_set_new(item, "line", json_integer(failure->place.line));
    json_object_set_new(item, "column", json_integer(failure->place.column));
    json_object_set_new(item, "step", json_integer((json_int_t)failure->step_number));
    json_object_set_new(item, "repeat", json_integer((json_int_t)failure->repeat_number));
    json_object_set_new(item, "field", json_string(failure->field));
    json_object_set_new(item, "expected", json_loads(failure->expected, JSON_DECODE_ANY, NULL));
    json_object_set_new(item, "actual", json_loads(failure->actual, JSON_DECODE_ANY, NULL));
    return item;
}

static void on_failure(const scenario_failure *failure, void *context)
{
    file_result *result = context;
    json_array_append_new(result->failures, failure_json(failure));
    if (!result->all->files)
        print_failure(result->all->out, failure);
}

/* Returns the mistakes, for the caller to free, or NULL. */
static char *run_file(const char *path, file_result *result)
{
    rn_mistakes *mistakes = rn_mistakes_new();
    scenario *file = scenario_load(path, mistakes);
    if (file)
        scenario_run(file, result->all->redis_url,
                     &(scenario_listener){result->all->answers, on_failure, result}, mistakes);
    scenario_free(file);
    char *errors = rn_mistakes_text(mistakes);
    rn_mistakes_free(mistakes);
    return errors;
}

/* Returns the exit code that this file alone would give. */
static int test_file(const char *path, const results *all)
{
    static const char *const statuses[] = {
        [EXIT_YES] = "passed", [EXIT_NO] = "failed", [EXIT_USAGE] = "invalid"};
    json_auto_t *failures = json_array();
    g_autofree char *errors = run_file(path, &(file_result){all, failures});
    int exit_code = json_array_size(failures) > 0 ? EXIT_NO : EXIT_YES;
    if (errors)
        exit_code = EXIT_USAGE;

    if (all->files) {
        json_t *file = report_file_json(path, errors);
        json_object_set_new(file, "status", json_string(statuses[exit_code]));
        json_object_set(file, "failures", failures);
        json_array_append_new(all->files, file);
        return exit_code;
    }
    if (errors)
        report_errors(errors);
    fprintf(all->out, "%-8s", statuses[exit_code]);
    report_path(all->out, path);
    fputc('\n', all->out);
    return exit_code;
}

static int test_files(const cli_line *line, const results *all)
{
    int worst = EXIT_YES;
    json_int_t passed = 0;
    for (size_t i = 0; i < line->argument_count; i++) {
        int exit_code = test_file(line->arguments[i], all);
        passed += exit_code == EXIT_YES;
        worst = MAX(worst, exit_code);
    }
    json_int_t failed = (json_int_t)line->argument_count - passed;
    if (all->files)
        report_json(
            json_pack("{s:I, s:I, s:o}", "passed", passed, "failed", failed, "files", all->files));
    else
        fprintf(all->out, "%lld passed, %lld failed\n", passed, failed);
    return worst;
}

int test_command(int argc, char **argv)
{
    bool print = false;
    bool json = false;
    const char *redis_url = NULL;
    const cli_flag flags[] = {
        {.name = "print", .on = &print, .help = "Write only the answers, a line of JSON each"},
        {.name = "json", .on = &json, .help = "Report the results as JSON"},
        {.name = "redis",
         .value = &redis_url,
         .value_name = "URL",
         .help = "Keep the counters in this Redis, under a prefix of their own"},
        {0},
    };
    const cli_syntax syntax = {
        .name = "test",
        .arguments = "FILE ...",
        .about = "Runs scenario files on a virtual clock. A file has a policy and steps:\n\n"
                 "  policy: policy.yaml\n"
                 "  steps:\n"
                 "    - {time: 0, attributes: {user: ann}, repeat: 5, expect: {allowed: true}}\n"
                 "    - {time: 2, attributes: {user: ann}, expect: {retry_after: 10}}\n\n"
                 "Exits with 0 if all pass, 1 if an expectation fails and 2 on a mistake.",
        .example = "ration test examples/policy.test.yaml",
        .flags = flags,
    };
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    if (line.argument_count == 0)
        return options_error(&syntax, "name at least one scenario file");
    if (print && json)
        return options_error(&syntax, "--print and --json both need standard output; give one");

    results all = {
        .redis_url = redis_url,
        .out = print ? stderr : stdout,
        .answers = print ? stdout : NULL,
        .files = json ? json_array() : NULL,
    };
    return test_files(&line, &all);
}
