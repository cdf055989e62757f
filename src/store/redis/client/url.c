/* GUri takes no list of hosts, and quotes the URL in its errors. The steps here return NULL, or a
 * static sentence on what is wrong. */
#include "store/redis/client/url.h"

#include "util/io/secret_file.h"

#include <sys/un.h>

enum {
    REDIS_PORT = 6379,
    SENTINEL_PORT = 26379,
    LONGEST_URL = 16384
};

#define BAD_ESCAPE "has a % that is not followed by two hex digits, or a %00; write % as %25"

typedef struct scheme {
    const char *prefix;
    bool uses_tls, has_sentinels, is_unix;
} scheme;

static const scheme schemes[] = {
    {.prefix = "redis://"},
    {.prefix = "rediss://", .uses_tls = true},
    {.prefix = "redis+sentinel://", .has_sentinels = true},
    {.prefix = "rediss+sentinel://", .uses_tls = true, .has_sentinels = true},
    {.prefix = "unix://", .is_unix = true},
};

/* The URL so far, and the parts that are not kept as they are written. */
typedef struct draft {
    rn_redis_url *url;
    const scheme *scheme;
    char *database, *password_file, *sentinel_password_file;
} draft;

/* Ends `text` at its first `separator`, and returns what followed, or NULL. */
static char *cut(char *text, char separator)
{
    char *found = strchr(text, separator);
    if (!found)
        return NULL;
    *found = '\0';
    return found + 1;
}

/* An empty text leaves `field` unset. */
static const char *decode(const char *text, char **field)
{
    if (!text || !*text)
        return NULL;
    *field = g_uri_unescape_string(text, NULL);
    return *field ? NULL : BAD_ESCAPE;
}

static const char *read_login(const draft *parts, char *text)
{
    rn_redis_login *login = &parts->url->login;
    const char *password = cut(text, ':');
    if (!password && !parts->password_file) /* as for redis-cli, a lone word is a password */
        return decode(text, &login->password);
    const char *mistake = decode(text, &login->user);
    if (!mistake)
        mistake = decode(password, &login->password);
    if (login->user && !login->password && !parts->password_file)
        login->password = g_strdup(""); /* for a user with nopass */
    return mistake;
}

static const char *read_address(char *text, unsigned default_port, rn_redis_address *address)
{
    bool has_brackets = *text == '[';
    char *rest = has_brackets ? cut(++text, ']') : text;
    const char *port = rest ? cut(rest, ':') : NULL;
    if (has_brackets ? !rest || *rest || !g_hostname_is_ip_address(text)
                     : port && strchr(port, ':'))
        return "must have an IPv6 address in brackets, as in redis://[::1]:6379, and an @ after a "
               "password";
    if (!*text)
        return "has no host";
    if (!has_brackets && text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._")])
        return "has a host with other characters than letters, digits, dots, hyphens and "
               "underscores";
    guint64 number = default_port;
    if (port && !g_ascii_string_to_unsigned(port, 10, 1, G_MAXUINT16, &number, NULL))
        return "has a port that is not a number from 1 to 65535";
    *address = (rn_redis_address){.host = g_strdup(text), .port = (unsigned)number};
    return NULL;
}

static const char *read_addresses(draft *parts, const char *text)
{
    if (!*text)
        return "has no host";
    if (!parts->scheme->has_sentinels && strchr(text, ','))
        return "has several hosts, which only redis+sentinel:// takes; of a Cluster, name one node";
    rn_redis_url *url = parts->url;
    g_auto(GStrv) items = g_strsplit(text, ",", 0);
    url->addresses = g_new0(rn_redis_address, g_strv_length(items));
    const char *mistake = NULL;
    for (char **item = items; *item && !mistake; item++)
        mistake = read_address(*item, parts->scheme->has_sentinels ? SENTINEL_PORT : REDIS_PORT,
                               &url->addresses[url->address_count++]);
    return mistake;
}

static const char *read_socket_path(rn_redis_url *url, const char *host, const char *path)
{
    if (*host || !path || !*path)
        return "must have an absolute path, as in unix:///run/redis.sock";
    url->addresses = g_new0(rn_redis_address, 1);
    url->address_count = 1;
    g_autofree char *absolute = g_strconcat("/", path, NULL);
    const char *decoded = url->addresses->host = g_uri_unescape_string(absolute, NULL);
    if (!decoded)
        return BAD_ESCAPE;
    if (strlen(decoded) >= sizeof((struct sockaddr_un){0}).sun_path)
        return "has a path that is too long for a Unix socket";
    return NULL;
}

static const char *read_path(draft *parts, char *path)
{
    if (!parts->scheme->has_sentinels)
        return decode(path, &parts->database);
    const char *database = path ? cut(path, '/') : NULL;
    if (!path || !*path)
        return "must name the master, as in redis+sentinel://host:26379/mymaster";
    const char *mistake = decode(path, &parts->url->master);
    return mistake ? mistake : decode(database, &parts->database);
}

static const char *read_parameter(draft *parts, char *name)
{
    rn_redis_url *url = parts->url;
    const struct {
        const char *name;
        char **field;
    } parameters[] = {{"db", &parts->database},
                      {"ca_file", &url->ca_file},
                      {"cert_file", &url->cert_file},
                      {"key_file", &url->key_file},
                      {"password_file", &parts->password_file},
                      {"sentinel_user", &url->sentinel_login.user},
                      {"sentinel_password", &url->sentinel_login.password},
                      {"sentinel_password_file", &parts->sentinel_password_file}};
    const char *value = cut(name, '=');
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++) {
        if (!g_str_equal(name, parameters[i].name))
            continue;
        if (!value || !*value)
            return "has a parameter without a value";
        if (*parameters[i].field)
            return "gives a parameter, or the database, twice";
        return decode(value, parameters[i].field);
    }
    return "has an unknown parameter; use db, ca_file, cert_file, key_file, password_file, "
           "sentinel_user, sentinel_password or sentinel_password_file";
}

static const char *read_query(draft *parts, char *query)
{
    const char *mistake = NULL;
    for (char *next; query && !mistake; query = next) {
        next = cut(query, '&');
        mistake = *query ? read_parameter(parts, query) : NULL;
    }
    return mistake;
}

static const char *read_parts(draft *parts, char *text)
{
    char *at = strrchr(text, '@');
    if (strchr(text, '#') || (at && at > text + strcspn(text, "/?")))
        return "has a character out of place; in a password or a parameter, write / as %2F, ? as "
               "%3F, # as %23 and @ as %40";
    if (at)
        *at = '\0';
    char *hosts = at ? at + 1 : text;
    char *query = cut(hosts, '?');
    char *path = cut(hosts, '/');
    const char *mistake = parts->scheme->is_unix ? read_socket_path(parts->url, hosts, path)
                                                 : read_addresses(parts, hosts);
    if (!mistake && !parts->scheme->is_unix)
        mistake = read_path(parts, path);
    if (!mistake)
        mistake = read_query(parts, query);
    return mistake || !at ? mistake : read_login(parts, text);
}

static const char *check_parts(const draft *parts)
{
    rn_redis_url *url = parts->url;
    guint64 database = 0;
    if (parts->database &&
        !g_ascii_string_to_unsigned(parts->database, 10, 0, G_MAXINT, &database, NULL))
        return "has a database that is not a number";
    url->database = (unsigned)database;
    if (!url->uses_tls && (url->ca_file || url->cert_file || url->key_file))
        return "names files for TLS, so it must start with rediss:// or rediss+sentinel://";
    if (!url->cert_file != !url->key_file)
        return "must have both cert_file and key_file, or neither";
    const rn_redis_login *sentinel = &url->sentinel_login;
    if ((url->login.password && parts->password_file) ||
        (sentinel->password && parts->sentinel_password_file))
        return "has both a password and a file for it";
    bool has_sentinel_password = sentinel->password || parts->sentinel_password_file;
    if (!url->master && (sentinel->user || has_sentinel_password))
        return "has a login for Sentinels, so it must start with redis+sentinel://";
    if (sentinel->user && !has_sentinel_password)
        return "has sentinel_user but no sentinel_password";
    return NULL;
}

static const char *read_url(draft *parts, const char *text)
{
    if (strlen(text) > LONGEST_URL)
        return "is longer than 16384 bytes";
    g_autofree char *copy = g_strstrip(g_strdup(text));
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
        size_t size = strlen(schemes[i].prefix);
        if (g_ascii_strncasecmp(copy, schemes[i].prefix, size) != 0)
            continue;
        parts->scheme = &schemes[i];
        parts->url->uses_tls = schemes[i].uses_tls;
        const char *mistake = read_parts(parts, copy + size);
        return mistake ? mistake : check_parts(parts);
    }
    return "must start with redis://, rediss://, redis+sentinel://, rediss+sentinel:// or unix://";
}

/* Returns an error to be freed, or NULL. */
static char *read_password_file(const char *path, char **password)
{
    const char *failure = path ? rn_secret_file_read(path, password) : NULL;
    return failure ? g_strdup_printf("cannot read a Redis password from %s: %s", path, failure)
                   : NULL;
}

rn_redis_url *rn_redis_url_parse(const char *text, char **error)
{
    rn_redis_url *url = g_new0(rn_redis_url, 1);
    draft parts = {.url = url};
    const char *mistake = read_url(&parts, text);
    *error = mistake ? g_strconcat("the Redis URL ", mistake, NULL)
                     : read_password_file(parts.password_file, &url->login.password);
    if (!*error)
        *error = read_password_file(parts.sentinel_password_file, &url->sentinel_login.password);
    g_free(parts.database);
    g_free(parts.password_file);
    g_free(parts.sentinel_password_file);
    if (!*error)
        return url;
    rn_redis_url_free(url);
    return NULL;
}

void rn_redis_url_free(rn_redis_url *url)
{
    for (size_t i = 0; i < url->address_count; i++)
        g_free(url->addresses[i].host);
    g_free(url->addresses);
    g_free(url->master);
    g_free(url->login.user);
    g_free(url->login.password);
    g_free(url->sentinel_login.user);
    g_free(url->sentinel_login.password);
    g_free(url->ca_file);
    g_free(url->cert_file);
    g_free(url->key_file);
    g_free(url);
}

char *rn_redis_address_text(const rn_redis_address *address)
{
    if (!address->port)
        return g_strdup(address->host);
    return g_strdup_printf(strchr(address->host, ':') ? "[%s]:%u" : "%s:%u", address->host,
                           address->port);
}
