#include "tools/cli/phrases.h"

#include "tools/cli/markdown.h"
#include "util/figures/figures.h"
#include "util/quantity/quantity.h"

void phrase_amount(GString *out, uint64_t count, const char *noun)
{
    g_string_append(out, figure_of(count, noun).text);
}

/* The largest unit that measures the duration exactly. */
static const char *unit_of(int64_t duration_us, uint64_t *count)
{
    static const struct {
        const char *noun;
        int64_t length_us;
    } units[] = {
        {"day", RN_DAY_US},       {"hour", 3600 * RN_SECOND_US},      {"minute", 60 * RN_SECOND_US},
        {"second", RN_SECOND_US}, {"millisecond", RN_MILLISECOND_US}, {"microsecond", 1},
    };
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(units) && duration_us % units[i].length_us != 0)
        i++;
    *count = (uint64_t)(duration_us / units[i].length_us);
    return units[i].noun;
}

void phrase_duration(GString *out, int64_t duration_us)
{
    uint64_t count;
    const char *noun = unit_of(duration_us, &count);
    phrase_amount(out, count, noun);
}

void phrase_period(GString *out, const rn_rule *rule, int64_t period_us)
{
    if (rule->calendar_unit != RN_CALENDAR_NONE) {
        g_autofree char *unit = rn_period_text(rule);
        g_string_append(out, unit);
        return;
    }
    uint64_t count;
    const char *noun = unit_of(period_us, &count);
    if (count == 1)
        g_string_append(out, noun);
    else
        phrase_amount(out, count, noun);
}

void phrase_attribute(GString *out, const rn_attribute *attribute)
{
    static const char *const initials[] = {"api", "id", "ip", "sms", "url", NULL};
    g_auto(GStrv) words = g_strsplit(attribute->name.data, "_", -1);
    for (size_t i = 0; words[i]; i++) {
        g_autofree char *capitals = g_ascii_strup(words[i], -1);
        g_string_append(out, i ? " " : "");
        markdown_append_text(out, g_strv_contains(initials, words[i]) ? capitals : words[i]);
    }
    if (attribute->kind == RN_ATTRIBUTE_IP)
        g_string_append(out, " address");
}

/* These say only whether the attribute is there. */
static bool is_about_presence(const char *pattern)
{
    return !*pattern || g_str_equal(pattern, "*");
}

bool phrase_may_show(const rn_clause *clause)
{
    for (char **pattern = clause->written; *pattern; pattern++) {
        if (clause->attribute->secret && !is_about_presence(*pattern))
            return false;
    }
    return true;
}

bool phrase_can_hold(const rn_condition *condition)
{
    for (size_t i = 0; condition && i < condition->clause_count; i++) {
        if (!condition->clauses[i].written[0])
            return false;
    }
    return true;
}

static void append_pattern(GString *out, const rn_attribute *attribute, const char *pattern)
{
    if (is_about_presence(pattern)) {
        g_string_append(out, *pattern ? "given" : "missing");
        return;
    }
    if (strpbrk(pattern, attribute->kind == RN_ATTRIBUTE_PATH ? "*{<[:" : "*"))
        g_string_append(out, "like ");
    else if (attribute->kind == RN_ATTRIBUTE_IP && strchr(pattern, '/'))
        g_string_append(out, "in ");
    markdown_append_code(out, pattern);
}

static void append_clause(GString *out, const rn_clause *clause)
{
    g_string_append(out, "the ");
    phrase_attribute(out, clause->attribute);
    g_string_append(out, " is ");
    if (!phrase_may_show(clause)) {
        g_string_append(out, "on a private list");
        return;
    }
    for (char **pattern = clause->written; *pattern; pattern++) {
        if (pattern > clause->written)
            g_string_append(out, pattern[1] ? ", " : " or ");
        append_pattern(out, clause->attribute, *pattern);
    }
}

void phrase_condition(GString *out, const rn_condition *condition)
{
    for (size_t i = 0; i < condition->clause_count; i++) {
        g_string_append(out, i ? " and " : "");
        append_clause(out, &condition->clauses[i]);
    }
}
