#include "policy/route.h"

#define LIST_THEM "; write each path, as a list"
#define OPTIONAL "has a part that is optional or repeated, or has a form" LIST_THEM
#define REGULAR "looks like a regular expression; write * for any text, or {name} for a segment"

static bool is_name_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_';
}

/* As Gin and Rails end a route. A star before any other word is a wildcard and a suffix. */
static bool is_named_star(ration_text rest)
{
    static const char *const names[] = {"*action", "*any",  "*filepath", "*glob",    "*other",
                                        "*path",   "*rest", "*splat",    "*wildcard"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (rn_text_spells(rest, names[i]))
            return true;
    }
    return false;
}

/* The size of the placeholder at the start of `rest`, or 0. A colon after a letter is text, as in
 * /things:batch. */
static size_t measure(ration_text rest, char previous)
{
    size_t size = 1;
    bool starts_segment = previous == '/';
    if (starts_segment && is_named_star(rest))
        return rest.size;
    if (rest.data[0] == ':' && rn_is_one_of(previous, "/-.@")) {
        while (size < rest.size &&
               (is_name_byte(rest.data[size]) || (rest.data[size] == '-' && size + 1 < rest.size &&
                                                  is_name_byte(rest.data[size + 1]))))
            size++;
        return size > 1 && !g_ascii_isdigit(rest.data[1]) ? size : 0;
    }
    static const char brackets[] = "{}<>[]";
    const char *opening = memchr(brackets, rest.data[0], starts_segment ? 6 : 4);
    if (!opening || (opening - brackets) % 2)
        return 0;
    for (size_t depth = 1; size < rest.size; size++) {
        depth += (size_t)((rest.data[size] == opening[0]) - (rest.data[size] == opening[1]));
        if (!depth)
            return size + 1;
    }
    return 0;
}

/* As Go, Next.js, Spring, Flask, FastAPI, API Gateway and regular expressions say so. */
static bool takes_the_rest(ration_text placeholder)
{
    static const char *const signs[] = {"...", "{*", "**}", "<path:", ":path}", ".*}", ".+}"};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (memmem(placeholder.data, placeholder.size, signs[i], strlen(signs[i])))
            return true;
    }
    return placeholder.data[0] == '*' || (!memchr(placeholder.data, ':', placeholder.size) &&
                                          placeholder.data[placeholder.size - 2] == '+');
}

static const char *check_placeholder(ration_text placeholder, ration_text rest)
{
    bool is_bare = placeholder.data[0] == ':';
    ration_text name = rn_text_before(rn_text_after(placeholder, 1), ':');
    if (is_bare ? rest.size && rn_is_one_of(rest.data[0], "?(+")
                : placeholder.data[placeholder.size - 2] == '?' || placeholder.data[1] == '/')
        return OPTIONAL;
    if (placeholder.data[0] == '[' && rest.size && rn_is_one_of(rest.data[0], "+*{"))
        return REGULAR;
    if (memchr(name.data, ',', name.size) || memchr(name.data, '|', name.size))
        return "has a choice in brackets, which nothing would match" LIST_THEM;
    return NULL;
}

/* What is left outside the placeholders. At the root, a dot and a star are for hidden files. */
static const char *check_text(const GString *route)
{
    static const char *const signs[] = {"|", "\\d", "\\w", "(.*", "(.+", "/.+"};
    if (strstr(route->str, "(/") || strstr(route->str, "(.\xfe"))
        return OPTIONAL;
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (strstr(route->str, signs[i]))
            return REGULAR;
    }
    bool ends_so = g_str_has_suffix(route->str, "$") ||
                   (g_str_has_suffix(route->str, "/.*") && route->len > strlen("*/.*"));
    return route->str[0] == '^' || ends_so ? REGULAR : NULL;
}

const char *rn_route_compile(ration_text pattern, GString *out)
{
    bool follows_star = false;
    for (char previous = '\0'; pattern.size; previous = out->str[out->len - 1]) {
        ration_text placeholder = {pattern.data, measure(pattern, previous)};
        char byte = pattern.data[0];
        pattern = rn_text_after(pattern, MAX(placeholder.size, 1));
        const char *problem = placeholder.size ? check_placeholder(placeholder, pattern) : NULL;
        if (problem)
            return problem;
        if (placeholder.size)
            byte = takes_the_rest(placeholder) ? '*' : RN_PLACEHOLDER;
        if (byte == RN_PLACEHOLDER && follows_star)
            return "has a placeholder after a * in one segment; write * for both";
        follows_star = byte == '*' || (follows_star && byte != '/');
        g_string_append_c(out, byte);
    }
    return check_text(out);
}

/* Where matching goes on, with one more byte taken by a wildcard, if what follows that fails. */
typedef struct retry {
    size_t route, path; /* `route` is 0 for none */
} retry;

/* Only the last star need ever take more, and the last placeholder only until its segment ends. */
bool rn_route_fits(ration_text route, ration_text path)
{
    retry at = {0}, star = {0}, placeholder = {0};
    while (at.route < route.size || at.path < path.size) {
        int wanted = at.route < route.size ? (unsigned char)route.data[at.route] : -1;
        int found = at.path < path.size ? (unsigned char)path.data[at.path] : -2;
        if (wanted == '*') {
            at.route++;
            star = at;
            placeholder.route = 0;
        } else if (wanted == (unsigned char)RN_PLACEHOLDER && found >= 0 && found != '/') {
            placeholder = at = (retry){at.route + 1, at.path + 1};
        } else if (wanted == found) {
            at = (retry){at.route + 1, at.path + 1};
            placeholder.route = found == '/' ? 0 : placeholder.route;
        } else if (placeholder.route && placeholder.path < path.size &&
                   path.data[placeholder.path] != '/') {
            placeholder.path++;
            at = placeholder;
        } else if (star.route && star.path < path.size) {
            star.path++;
            at = star;
            placeholder.route = 0;
        } else {
            return false;
        }
    }
    return true;
}
