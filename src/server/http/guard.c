#include "server/http/guard.h"

#include "server/net/address.h"
#include "server/request/access.h"
#include "util/text/append.h"

#include <arpa/inet.h>

static ration_text without_port(ration_text authority)
{
    if (!authority.size || authority.data[0] != '[')
        return text_cut(&authority, ':');
    text_cut(&authority, '[');
    return text_cut(&authority, ']');
}

static bool is_loopback_address(ration_text host)
{
    char terminated[INET6_ADDRSTRLEN] = "";
    if (host.size >= sizeof terminated)
        return false;
    memcpy(terminated, host.data, host.size);
    struct sockaddr_in v4 = {.sin_family = AF_INET};
    if (inet_pton(AF_INET, terminated, &v4.sin_addr) == 1)
        return net_is_loopback((struct sockaddr *)&v4);
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
    return inet_pton(AF_INET6, terminated, &v6.sin6_addr) == 1 &&
           net_is_loopback((struct sockaddr *)&v6);
}

/* A page can point a name of its own at loopback, and its requests are then not cross-site. */
static bool is_foreign_host(const http_settings *settings, ration_text authority)
{
    if (!settings->is_loopback || !settings->host || !authority.data)
        return false;
    ration_text host = without_port(authority);
    return !rn_text_spells(host, settings->host) && !rn_text_spells(host, "localhost") &&
           !is_loopback_address(host);
}

static bool is_cross_site(const http_message *message)
{
    ration_text site = message->headers[HEADER_SEC_FETCH_SITE];
    if (site.data)
        return !rn_text_is(site, "same-origin") && !rn_text_is(site, "none");

    /* Browsers send that header only to HTTPS and loopback addresses. */
    ration_text origin = message->headers[HEADER_ORIGIN];
    ration_text host = message->headers[HEADER_HOST];
    if (!origin.data)
        return false;
    text_cut(&origin, '/');
    text_cut(&origin, '/');
    return !origin.size || origin.size != host.size ||
           g_ascii_strncasecmp(origin.data, host.data, host.size) != 0;
}

/* The other site can neither read the page that opens, nor put it in a frame. */
static bool follows_link(const http_route *route, const http_message *message)
{
    return route && route->may_be_linked &&
           rn_text_is(http_message_header(message, "Sec-Fetch-Dest"), "document");
}

/* Keeps web pages from using a visitor's browser to reach the server. */
static bool check_browser(const http_settings *settings, const http_route *route,
                          http_message *message)
{
    ration_text host = message->headers[HEADER_HOST];
    if (is_foreign_host(settings, host))
        return problem_set(&message->problem, STATUS_FORBIDDEN,
                           "the Host %s is not this loopback listener; use localhost or %s",
                           rn_quote(host).text, settings->host);
    if (is_cross_site(message) && !follows_link(route, message))
        return problem_set(&message->problem, STATUS_FORBIDDEN,
                           "a browser's cross-site request is refused; ask from your server");
    return true;
}

/* Ration-Token wins, as a proxy passes the end user's own Authorization on. */
static ration_text given_token(const http_message *message)
{
    ration_text token = http_message_header(message, "Ration-Token");
    if (token.data)
        return token;
    token = http_message_header(message, "Authorization");
    return rn_text_spells(text_cut(&token, ' '), "Bearer") ? rn_text_trim(token)
                                                           : (ration_text){NULL, 0};
}

static bool check_token(http_exchange *exchange)
{
    ration_text given = given_token(exchange->message);
    if (access_token_is(exchange->settings->token, given))
        return true;
    text_append(exchange->headers, "WWW-Authenticate: Bearer realm=\"ration\"\r\n");
    return problem_set(&exchange->message->problem, STATUS_UNAUTHORIZED,
                       "%s; send this listener's token as Ration-Token or Authorization: Bearer",
                       given.size ? "the token is wrong" : "a token is needed");
}

static bool check_caller(http_exchange *exchange)
{
    const http_settings *settings = exchange->settings;
    const http_route *route = exchange->route;
    http_access access = route ? route->access : ACCESS_ANYONE;
    if (settings->token)
        return access == ACCESS_ANYONE || check_token(exchange);
    if (access == ACCESS_LOOPBACK_OR_TOKEN && !settings->is_loopback)
        return problem_set(&exchange->message->problem, STATUS_FORBIDDEN,
                           "off loopback, %s is served only with a token; start the server with %s",
                           route->path, settings->token_flag ? settings->token_flag : "--token");
    return (route && route->is_for_proxies) || check_browser(settings, route, exchange->message);
}

bool http_guard_admits(http_exchange *exchange)
{
    if (check_caller(exchange))
        return true;
    http_refuse_for(exchange, &exchange->message->problem);
    return false;
}
