#include "tools/cli/secret.h"

#include "util/io/secret_file.h"

#define LONGEST_SECRET 1024

/* It must pass unchanged through an HTTP header. */
static bool check(const cli_syntax *syntax, const char *name, const char *path, const char *secret)
{
    size_t size = 0;
    while (g_ascii_isgraph(secret[size]))
        size++;
    if (!secret[size] && size > 0 && size <= LONGEST_SECRET)
        return true;
    options_error(syntax,
                  "the %s%s%s must be 1 to %d ASCII letters, digits and marks, with no space", name,
                  path ? " in " : "", path ? path : "", LONGEST_SECRET);
    return false;
}

static bool read_file(const cli_syntax *syntax, const char *name, const char *path,
                      const char **secret)
{
    g_autofree char *line = NULL;
    const char *failure = rn_secret_file_read(path, &line);
    if (failure)
        options_error(syntax, "cannot read the %s from %s: %s", name, path, failure);
    *secret = g_intern_string(line);
    return !failure;
}

bool secret_read(const cli_syntax *syntax, const char *name, const char *path, const char **secret)
{
    if (path && *secret) {
        options_error(syntax, "give --%s or --%s-file, not both; the environment counts too", name,
                      name);
        return false;
    }
    if (path && !read_file(syntax, name, path, secret))
        return false;
    return !*secret || check(syntax, name, path, *secret);
}
