#include "server/admin/dashboard.h"

#include "util/text/append.h"

/* The build writes dashboard_files.inc, with a line WEB_FILE(symbol, name) for each file. */
#define WEB_FILE(symbol, name) extern const char(symbol)[];
#include "dashboard_files.inc"
#undef WEB_FILE

static const struct {
    const char *path;
    const char *text;
} files[] = {
#define WEB_FILE(symbol, name) {DASHBOARD_FOLDER name, symbol},
#include "dashboard_files.inc"
#undef WEB_FILE
};

extern const char web_index_html[];

/* The page shows what clients sent, so it may run only its own files, never parse a string as
 * markup, and talk only to this listener. */
static const char safety_headers[] =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Referrer-Policy: same-origin\r\n";

static const char *type_of(const char *path)
{
    if (g_str_has_suffix(path, ".js"))
        return "text/javascript; charset=utf-8";
    return g_str_has_suffix(path, ".css") ? "text/css; charset=utf-8" : "image/svg+xml";
}

static void answer(http_exchange *exchange, const char *text, const char *type)
{
    text_append(exchange->headers, safety_headers);
    text_append(exchange->body, text);
    http_answer(exchange, STATUS_OK, type);
}

void dashboard_serve(http_exchange *exchange)
{
    ration_text path = exchange->message->path;
    if (rn_text_is(path, "/")) {
        answer(exchange, web_index_html, "text/html; charset=utf-8");
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (rn_text_is(path, files[i].path)) {
            answer(exchange, files[i].text, type_of(files[i].path));
            return;
        }
    }
    http_refuse(exchange, STATUS_NOT_FOUND, "the dashboard has no file %s; it starts at /",
                rn_quote(path).text);
}
