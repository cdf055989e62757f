#include "simulation/story.h"

#include "simulation/machine.h"

static struct {
    GString *text;
    int64_t start_us;
    bool has_failed;
} story;

void story_begin(void)
{
    story.text = story.text ? g_string_truncate(story.text, 0) : g_string_new(NULL);
    story.start_us = machine_now_us();
    story.has_failed = false;
}

G_GNUC_PRINTF(2, 0) static void add_line(const char *start, const char *format, va_list arguments)
{
    if (story.has_failed)
        return;
    g_string_append_printf(story.text, "%8.3f  %s",
                           (double)(machine_now_us() - story.start_us) / G_USEC_PER_SEC, start);
    g_string_append_vprintf(story.text, format, arguments);
    g_string_append_c(story.text, '\n');
}

void story_tell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line("", format, arguments);
    va_end(arguments);
}

void story_expect(bool is_kept, const char *format, ...)
{
    if (is_kept)
        return;
    va_list arguments;
    va_start(arguments, format);
    add_line("BROKEN: ", format, arguments);
    va_end(arguments);
    story.has_failed = true;
}

bool story_has_failed(void)
{
    return story.has_failed;
}

const GString *story_text(void)
{
    return story.text;
}
