#include "util/io/secret_file.h"

#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_FILE 16384
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static const char *read_line(FILE *file, char **secret)
{
    g_autofree char *content = g_malloc0(LONGEST_FILE + 2);
    size_t size = fread(content, 1, LONGEST_FILE + 1, file);
    if (ferror(file))
        return strerror(errno);
    if (size > LONGEST_FILE)
        return "it is longer than " G_STRINGIFY(LONGEST_FILE) " bytes";
    bool is_text = strlen(content) == size;
    size_t start = g_str_has_prefix(content, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const char *line = g_strstrip(content + start);
    if (!is_text || !*line || strpbrk(line, "\r\n"))
        return "it must hold one line of text, in ASCII or UTF-8";
    *secret = g_strdup(line);
    return NULL;
}

const char *rn_secret_file_read(const char *path, char **secret)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return strerror(errno);
    const char *failure = read_line(file, secret);
    fclose(file);
    return failure;
}
