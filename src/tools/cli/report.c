#include "tools/cli/report.h"

#include "util/text/text.h"

void report_path(FILE *out, const char *path)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    rn_append_escaped(escaped, ration_text_of(path));
    fputs(escaped->str, out);
}

void report_errors(const char *errors)
{
    fflush(stdout);
    fputs(errors, stderr);
}

json_t *report_file_json(const char *path, const char *errors)
{
    json_t *list = json_array();
    g_auto(GStrv) lines = g_strsplit(errors ? errors : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        if (**line)
            json_array_append_new(list, json_string(*line));
    }
    g_autofree char *valid_path = g_utf8_make_valid(path, -1);
    return json_pack("{s:s, s:o}", "file", valid_path, "errors", list);
}

void report_json(json_t *report)
{
    /* Fifteen digits come back from a double as they went in: microseconds up to 31 years. */
    json_dumpf(report, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(report);
}
