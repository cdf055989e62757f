#include "server/http/router.h"

#include "server/http/api.h"
#include "server/http/guard.h"
#include "util/text/append.h"

/* The listener's routes as one list, which ends in NULL. */
static const http_route *route_at(const http_settings *settings, size_t index)
{
    size_t api_count = settings->without_api ? 0 : http_api.count;
    if (index < api_count)
        return &http_api.routes[index];
    index -= api_count;
    return index < settings->routes.count ? &settings->routes.routes[index] : NULL;
}

static bool has_path(const http_route *route, ration_text path)
{
    if (route->is_prefix)
        path.size = MIN(path.size, strlen(route->path));
    return rn_text_is(path, route->path);
}

static bool has_method(const http_route *route, llhttp_method_t method)
{
    switch (method) {
    case HTTP_GET:
    case HTTP_HEAD:
        return route->methods & METHOD_GET;
    case HTTP_POST:
        return route->methods & METHOD_POST;
    case HTTP_DELETE:
        return route->methods & METHOD_DELETE;
    default:
        return route->methods & METHOD_OTHER;
    }
}

const http_route *http_router_find(const http_settings *settings, const http_message *message)
{
    const http_route *first = NULL;
    const http_route *route;
    for (size_t i = 0; (route = route_at(settings, i)); i++) {
        if (!has_path(route, message->path))
            continue;
        if (has_method(route, message->method))
            return route;
        first = first ? first : route;
    }
    return first;
}

static void append_item(GString *list, const char *item)
{
    text_append(list, list->len ? ", " : "");
    text_append(list, item);
}

static void refuse_path(http_exchange *exchange)
{
    GString *known = g_string_truncate(exchange->scratch, 0);
    const char *last = "";
    const http_route *route;
    for (size_t i = 0; (route = route_at(exchange->settings, i)); i++) {
        if (strcmp(route->path, last) != 0)
            append_item(known, route->path);
        last = route->path;
    }
    http_refuse(exchange, STATUS_NOT_FOUND, "nothing is at %s; the paths are %s",
                rn_quote(exchange->message->path).text, known->str);
}

static void refuse_method(http_exchange *exchange)
{
    static const char *const names[] = {"GET, HEAD", "POST", "DELETE"};
    unsigned methods = 0;
    const http_route *route;
    for (size_t i = 0; (route = route_at(exchange->settings, i)); i++)
        methods |= has_path(route, exchange->message->path) ? route->methods : 0;
    GString *allowed = g_string_truncate(exchange->scratch, 0);
    for (unsigned i = 0; i < G_N_ELEMENTS(names); i++) {
        if (methods & 1U << i)
            append_item(allowed, names[i]);
    }
    g_string_append_printf(exchange->headers, "Allow: %s\r\n", allowed->str);
    http_refuse(exchange, STATUS_METHOD_NOT_ALLOWED, "%s takes %s, not %s", exchange->route->path,
                allowed->str, llhttp_method_name(exchange->message->method));
}

void http_router_serve(http_exchange *exchange)
{
    if (!http_guard_admits(exchange))
        return;
    if (!exchange->route)
        refuse_path(exchange);
    else if (!has_method(exchange->route, exchange->message->method))
        refuse_method(exchange);
    else
        exchange->route->serve(exchange);
}
