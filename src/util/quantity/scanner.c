#include "util/quantity/scanner.h"

/* So many digits, times the largest unit, still fit in 128 bits. */
#define MOST_DIGITS 24

static const struct {
    const char *words[6];
    int64_t length_us;
    rn_calendar_unit calendar_unit;
} time_units[] = {
    {{"us", "µs", "usec", "microsecond", "microseconds"}, 1, RN_CALENDAR_NONE},
    {{"ms", "msec", "millisecond", "milliseconds"}, RN_MILLISECOND_US, RN_CALENDAR_NONE},
    {{"s", "sec", "secs", "second", "seconds"}, RN_SECOND_US, RN_CALENDAR_NONE},
    {{"m", "min", "mins", "minute", "minutes"}, 60 * RN_SECOND_US, RN_CALENDAR_NONE},
    {{"h", "hr", "hrs", "hour", "hours"}, 3600 * RN_SECOND_US, RN_CALENDAR_NONE},
    {{"d", "day", "days"}, RN_DAY_US, RN_CALENDAR_DAY},
    {{"w", "wk", "week", "weeks"}, 7 * RN_DAY_US, RN_CALENDAR_WEEK},
    {{"mo", "month", "months"}, 30 * RN_DAY_US, RN_CALENDAR_MONTH},
    {{"y", "yr", "year", "years"}, 365 * RN_DAY_US, RN_CALENDAR_YEAR},
};

static const struct {
    const char *words[8];
    uint64_t factor;
} count_units[] = {
    {{"r", "req", "reqs", "request", "requests", "B", "byte", "bytes"}, 1},
    {{"k", "kB"}, UINT64_C(1000)},
    {{"M", "MB"}, UINT64_C(1000000)},
    {{"G", "GB"}, UINT64_C(1000000000)},
    {{"T", "TB"}, UINT64_C(1000000000000)},
    {{"Ki", "KiB"}, UINT64_C(1) << 10},
    {{"Mi", "MiB"}, UINT64_C(1) << 20},
    {{"Gi", "GiB"}, UINT64_C(1) << 30},
    {{"Ti", "TiB"}, UINT64_C(1) << 40},
};

static bool is_among(ration_text word, const char *const *words, size_t most)
{
    for (size_t i = 0; i < most && words[i]; i++) {
        if (rn_text_spells(word, words[i]))
            return true;
    }
    return false;
}

static char peek(const rn_scanner *scanner, size_t offset)
{
    if (offset >= scanner->rest.size)
        return '\0';
    return scanner->rest.data[offset];
}

static void skip(rn_scanner *scanner, size_t count)
{
    scanner->rest = rn_text_trim(rn_text_after(scanner->rest, count));
}

/* What comes next, up to a digit, a space or a slash. */
static ration_text next_word(const rn_scanner *scanner)
{
    size_t size = 0;
    while (!strchr("0123456789 \t/", peek(scanner, size)))
        size++;
    return (ration_text){scanner->rest.data, size};
}

static rn_fraction in_lowest_terms(rn_fraction fraction)
{
    unsigned __int128 divisor = fraction.denominator;
    for (unsigned __int128 other = fraction.numerator % divisor; other != 0;) {
        unsigned __int128 remainder = divisor % other;
        divisor = other;
        other = remainder;
    }
    return (rn_fraction){fraction.numerator / divisor, fraction.denominator / divisor};
}

rn_scanner rn_scanner_of(ration_text text)
{
    return (rn_scanner){.whole = text, .rest = rn_text_trim(text)};
}

void rn_scan_fail(rn_scanner *scanner, const char *format, ...)
{
    if (scanner->problem)
        return;
    GString *problem = g_string_new(rn_quote(scanner->whole).text);
    g_string_append_c(problem, ' ');
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(problem, format, arguments);
    va_end(arguments);
    scanner->problem = g_string_free(problem, FALSE);
}

bool rn_scan_word(rn_scanner *scanner, const char *word)
{
    ration_text start = {scanner->rest.data, MIN(strlen(word), scanner->rest.size)};
    if (!rn_text_spells(start, word))
        return false;
    skip(scanner, start.size);
    return true;
}

rn_fraction rn_scan_number(rn_scanner *scanner, const char *form)
{
    rn_fraction number = {0, 1};
    size_t digits = 0;
    bool after_point = false;
    size_t size = 0;
    for (;; size++) {
        char next = peek(scanner, size);
        bool digit_follows = g_ascii_isdigit(peek(scanner, size + 1));
        if (g_ascii_isdigit(next)) {
            if (++digits > MOST_DIGITS)
                continue;
            number.numerator = number.numerator * 10 + (unsigned)(next - '0');
            number.denominator *= after_point ? 10 : 1;
        } else if (next == '.' && digit_follows && !after_point) {
            after_point = true;
        } else if (next != '_' || !digit_follows || digits == 0) {
            break;
        }
    }
    if (digits == 0)
        rn_scan_fail(scanner, "%s",
                     peek(scanner, 0) == '-' ? "is negative; leave out the minus" : form);
    else if (digits > MOST_DIGITS)
        rn_scan_fail(scanner, "has too many digits; the most is %d", MOST_DIGITS);
    else if (peek(scanner, size) == ',')
        rn_scan_fail(scanner, "is ambiguous, as a comma may mark thousands or decimals; write "
                              "numbers like 1500 or 1.5");
    skip(scanner, size);
    return in_lowest_terms(number);
}

/* As in 1.500, which is fifteen hundred in much of the world. */
static bool starts_with_dotted_thousands(const rn_scanner *scanner)
{
    size_t before = 0;
    while (g_ascii_isdigit(peek(scanner, before)))
        before++;
    if (before == 0 || before > 3 || peek(scanner, 0) == '0' || peek(scanner, before) != '.')
        return false;
    size_t after = 0;
    while (g_ascii_isdigit(peek(scanner, before + 1 + after)))
        after++;
    return after == 3;
}

static uint64_t scan_count_unit(rn_scanner *scanner)
{
    ration_text word = next_word(scanner);
    if (rn_text_is(word, "m"))
        rn_scan_fail(scanner, "is ambiguous, as m may be million or minute; write M for million");
    if (word.size == 2 && g_ascii_isupper(word.data[0]) && word.data[1] == 'b')
        rn_scan_fail(scanner, "is ambiguous, as b may be bits or bytes; write B, and count bytes");
    for (size_t i = 0; i < G_N_ELEMENTS(count_units); i++) {
        if (is_among(word, count_units[i].words, G_N_ELEMENTS(count_units[i].words))) {
            skip(scanner, word.size);
            return count_units[i].factor;
        }
    }
    return 1;
}

rn_fraction rn_scan_count(rn_scanner *scanner, const char *form)
{
    if (starts_with_dotted_thousands(scanner))
        rn_scan_fail(scanner, "is ambiguous, as a point before three digits may mark thousands or "
                              "decimals; write numbers like 1500 or 1.5");
    rn_fraction count = rn_scan_number(scanner, form);
    uint64_t factor = scan_count_unit(scanner);
    if (factor > 1) /* "10k requests" */
        (void)(rn_scan_word(scanner, "requests") || rn_scan_word(scanner, "req"));
    count.numerator *= factor;
    count = in_lowest_terms(count);
    if (count.numerator > RATION_MAX_COUNT)
        rn_scan_fail(scanner, "is too large; the most is 10^15");
    return count;
}

/* Gives its place in `time_units`. */
static size_t scan_time_unit(rn_scanner *scanner)
{
    ration_text word = next_word(scanner);
    skip(scanner, word.size);
    if (word.size == 0)
        rn_scan_fail(scanner, "has no unit of time; add ms, s, min, h or day");
    if (rn_text_is(word, "M"))
        rn_scan_fail(scanner, "is ambiguous, as M may be a minute or a month; write min or month");
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++) {
        if (is_among(word, time_units[i].words, G_N_ELEMENTS(time_units[i].words)))
            return i;
    }
    rn_scan_fail(scanner, "has the unknown unit %s; use ms, s, min, h, day, week, month or year",
                 rn_quote(word).text);
    return 0;
}

static bool number_comes_next(const rn_scanner *scanner)
{
    return g_ascii_isdigit(peek(scanner, 0)) || peek(scanner, 0) == '.' || peek(scanner, 0) == '-';
}

rn_span rn_scan_span(rn_scanner *scanner, const char *form)
{
    rn_span span = {0};
    size_t previous_unit = SIZE_MAX;
    do {
        bool is_first = previous_unit == SIZE_MAX;
        rn_fraction amount = {1, 1};
        if (!is_first || number_comes_next(scanner))
            amount = rn_scan_number(scanner, form);
        size_t unit = scan_time_unit(scanner);
        if (unit >= previous_unit)
            rn_scan_fail(scanner, "%s", form);
        previous_unit = unit;

        bool is_one = is_first && amount.numerator == amount.denominator && !scanner->rest.size;
        if (is_one)
            span.calendar_unit = time_units[unit].calendar_unit;
        else if (rn_varies_in_length(time_units[unit].calendar_unit))
            rn_scan_fail(scanner, "has no fixed length, as months and years differ; write days");
        amount.numerator *= (uint64_t)time_units[unit].length_us;
        if (amount.numerator % amount.denominator != 0)
            rn_scan_fail(scanner, "is finer than a microsecond; round it");
        span.length_us +=
            (int64_t)MIN(amount.numerator / amount.denominator, RN_LONGEST_WAIT_US + 1);
    } while (scanner->rest.size > 0 && !scanner->problem);
    return span;
}

char *rn_scan_end(rn_scanner *scanner, const char *form)
{
    if (scanner->rest.size > 0)
        rn_scan_fail(scanner, "%s", form);
    return scanner->problem;
}
