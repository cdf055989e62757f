/* A server's JSON answers, read and put in words. A missing field reads as empty, 0 or unset. */
#ifndef RATION_TOOLS_CLI_ADMIN_TEXT_H
#define RATION_TOOLS_CLI_ADMIN_TEXT_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

static inline const char *text_at(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

static inline double number_at(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

/* There, and neither null nor false. */
static inline bool is_set(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return value && !json_is_null(value) && !json_is_false(value);
}

/* A line with whatever would upset a terminal escaped. */
void print_safely(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An indented line on standard output, after a label that may be empty. */
void print_item(const char *label, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Escaped, and in quotes if it would not read as one word. */
void append_word(GString *out, const char *word);

/* Each text of an object as NAME=VALUE, after two spaces. */
void append_pairs(GString *out, json_t *object);

/* Unix seconds as "2027-03-01T10:00:00Z", for the caller to g_free. */
char *time_at(const json_t *row, const char *name);

typedef struct span_text {
    char text[64];
} span_text;

/* Rounded up to two units: "250ms", "45s", "1h 30min". */
span_text span_of(double seconds);

/* The key of a rule or an override, or words for a rule that has none. */
const char *key_at(const json_t *object);

/* "exempt for 1h, until 2027-01-01 03:00 UTC", for the caller to g_free. */
char *override_text(const json_t *override, double now);

#endif
