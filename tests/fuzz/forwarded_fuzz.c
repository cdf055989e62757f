/* What proxy auth reads. The input's lines are X-Forwarded-For, X-Forwarded-Uri, X-Forwarded-Host
 * and Cookie. Each is compared with a plain model, or with the C library. */
#include "fuzz/fuzz.h"
#include "policy/hops.h"
#include "policy/value.h"
#include "server/http/forwarded.h"
#include "server/http/forwarded_ip.h"

#include <arpa/inet.h>

static const char policy_yaml[] =
    "trusted_proxies: [127.0.0.1, 10.0.0.0/8, 10.1.0.0/16, 'fc00::/7']\n"
    "attributes: {q: {query: q}, c: {cookie: c}}\n"
    "rules: [{name: a, key: [ip, path, host, q, c], limit: 1/s}]\n";

static GString *normal_form(rn_attribute attribute, ration_text text)
{
    g_autofree char *copy = exact_copy(text);
    rn_value value = {0};
    rn_value_set(&value, &attribute, (ration_text){copy, text.size});
    GString *form = g_string_new_len(value.text.data, (gssize)value.text.size);
    rn_value_clear(&value);
    return form;
}

static void require_form(rn_attribute attribute, ration_text text, const GString *expected)
{
    g_autoptr(GString) form = normal_form(attribute, text);
    require(g_string_equal(form, expected));
}

static ration_text text_of(const GString *buffer)
{
    return (ration_text){buffer->str, buffer->len};
}

/* ---- Addresses ---- */

static bool by_inet_pton(ration_text text, rn_address *address)
{
    g_autofree char *string = g_strndup(text.data, text.size);
    struct in6_addr v6;
    *address = (rn_address){{RN_IPV4}};
    if (strlen(string) != text.size)
        return false;
    if (inet_pton(AF_INET, string, address->bytes + 1) == 1)
        return true;
    if (inet_pton(AF_INET6, string, &v6) != 1)
        return false;
    bool is_mapped = IN6_IS_ADDR_V4MAPPED(&v6);
    address->bytes[0] = is_mapped ? RN_IPV4 : RN_IPV6;
    memcpy(address->bytes + 1, v6.s6_addr + (is_mapped ? 12 : 0), is_mapped ? 4 : 16);
    return true;
}

static bool is_same(const rn_address *a, const rn_address *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static void require_address(const char *text, const rn_address *expected)
{
    rn_address address;
    require(rn_address_parse(ration_text_of(text), &address) && is_same(&address, expected));
}

/* With a port or in brackets it is the same address, and has the same key. */
static void check_spellings(ration_text text, const rn_address *address)
{
    bool is_v4 = address->bytes[0] == RN_IPV4;
    char plain[INET6_ADDRSTRLEN];
    inet_ntop(is_v4 ? AF_INET : AF_INET6, address->bytes + 1, plain, sizeof plain);
    g_autofree char *with_port = g_strdup_printf(is_v4 ? "%s:80" : "[%s]:80", plain);
    require_address(plain, address);
    require_address(with_port, address);
    rn_address_room rooms[2];
    require(rn_text_equal(rn_address_key(text, &rooms[0]),
                          rn_address_key(ration_text_of(with_port), &rooms[1])));
}

static void check_network(ration_text text)
{
    rn_network network;
    if (!rn_network_parse(text, &network))
        return;
    rn_address address;
    require(rn_address_parse(rn_text_before(text, '/'), &address));
    require(memcmp(&network.first, &address, sizeof address) <= 0);
    require(memcmp(&network.last, &address, sizeof address) >= 0);
    require(network.first.bytes[0] == network.last.bytes[0]);
}

static void check_address(ration_text text)
{
    g_autofree char *copy = exact_copy(text);
    text.data = copy;
    rn_address address, expected;
    bool is_address = rn_address_parse(text, &address);
    if (by_inet_pton(text, &expected))
        require(is_address && is_same(&address, &expected));
    else if (is_address) /* only a port, brackets or a zone make it one */
        require(memchr(copy, '[', text.size) || memchr(copy, '%', text.size) ||
                by_inet_pton(rn_text_before(text, ':'), &expected));
    g_autoptr(GString) form = normal_form((rn_attribute){.kind = RN_ATTRIBUTE_IP}, text);
    bool has_address = rn_address_parse(rn_client_of_value(text, NULL), &expected) || is_address;
    require(has_address == ((uint8_t)form->str[0] >= RN_IPV4)); /* so no text shares its counter */
    if (is_address)
        check_spellings(text, &address);
    check_network(text);
}

static bool is_trusted(ration_text item)
{
    rn_address address;
    if (!rn_address_parse(item, &address))
        return false;
    if (address.bytes[0] == RN_IPV6)
        return address.bytes[1] >> 1 == 0xfc >> 1;
    return address.bytes[1] == 10 || memcmp(address.bytes + 1, "\x7f\0\0\1", 4) == 0;
}

static ration_text model_client(ration_text list)
{
    ration_text client = ration_text_of("127.0.0.1");
    while (list.size) {
        const char *comma = memrchr(list.data, ',', list.size);
        size_t start = comma ? (size_t)(comma + 1 - list.data) : 0;
        ration_text item = rn_text_trim(rn_text_after(list, start));
        list.size = start - (comma != NULL);
        if (item.size)
            client = item;
        if (item.size && !is_trusted(item))
            break;
    }
    return client;
}

/* ---- Paths, hosts and folded text ---- */

static GString *percent_encoded(ration_text text)
{
    GString *encoded = g_string_new(NULL);
    for (size_t i = 0; i < text.size; i++) {
        const char *digits = "0123456789abcdef";
        uint8_t byte = (uint8_t)text.data[i];
        g_string_append_len(encoded, (char[]){'%', digits[byte >> 4], digits[byte & 15]}, 3);
    }
    return encoded;
}

/* GLib resolves a file's name in the same way, except that it keeps two slashes at the start. */
static void compare_with_glib(ration_text path, const GString *form)
{
    g_autofree char *written = g_strndup(path.data, path.size);
    if (written[0] != '/' || strlen(written) != path.size)
        return;
    written[strcspn(written, "?#")] = '\0';
    g_autofree char *decoded = g_uri_unescape_string(written, NULL);
    if (!decoded || !g_str_is_ascii(decoded) || strpbrk(decoded, ";\\"))
        return;
    g_autofree char *lower = g_ascii_strdown(decoded + strspn(decoded, "/") - 1, -1);
    g_autofree char *resolved = g_canonicalize_filename(lower, "/");
    require(strcmp(resolved, form->str) == 0);
}

static void check_path(ration_text path)
{
    rn_attribute attribute = {.kind = RN_ATTRIBUTE_PATH};
    g_autoptr(GString) form = normal_form(attribute, path);
    compare_with_glib(path, form);
    require(!memmem(form->str, form->len, "//", 2) && !memmem(form->str, form->len, "/../", 4));
    require(!memchr(form->str, ';', form->len) && !memchr(form->str, '\\', form->len));
    require(form->len < 2 || form->str[form->len - 1] != '/');

    /* It is decoded only once, so the form is stable once it is encoded again. */
    g_autoptr(GString) encoded = percent_encoded(text_of(form));
    require_form(attribute, text_of(encoded), form);
}

static void check_host(ration_text host)
{
    rn_attribute attribute = {.kind = RN_ATTRIBUTE_HOST};
    g_autoptr(GString) form = normal_form(attribute, host);
    g_autoptr(GString) other = g_string_ascii_up(g_string_new_len(host.data, (gssize)host.size));
    require_form(attribute, text_of(other), form);
    if (host.size && !memchr(host.data, ':', host.size))
        require_form(attribute, text_of(g_string_append(other, ":8080")), form);
}

static void check_folding(ration_text text)
{
    rn_attribute attribute = {.fold = true};
    g_autoptr(GString) form = normal_form(attribute, text);
    require_form(attribute, text_of(form), form);
    g_autoptr(GString) other = g_string_new(" ");
    g_string_append_c(g_string_append_len(other, text.data, (gssize)text.size), '\t');
    require_form(attribute, text_of(g_string_ascii_up(other)), form);
}

static void check_identities(ration_text text)
{
    rn_attribute credentials = {.kind = RN_ATTRIBUTE_CREDENTIALS};
    g_autoptr(GString) form = normal_form(credentials, text);
    require_form(credentials, text_of(form), form);
    g_autoptr(GString) spaced =
        g_string_append_len(g_string_new(" "), text.data, (gssize)text.size);
    for (rn_attribute_kind kind = RN_ATTRIBUTE_EMAIL; kind <= RN_ATTRIBUTE_PHONE; kind++) {
        rn_attribute attribute = {.kind = kind, .fold = true};
        g_autoptr(GString) own = normal_form(attribute, text);
        require_form(attribute, text_of(spaced), own);
    }
}

/* A proxy's own element decides, whatever a client has put before it. */
static void check_forwarded(ration_text text)
{
    rn_attribute ip = {.kind = RN_ATTRIBUTE_IP};
    g_autoptr(GString) expected = normal_form(ip, ration_text_of("192.0.2.1"));
    g_autoptr(GString) list = g_string_new_len(text.data, (gssize)text.size);
    g_string_free(normal_form(ip, text), TRUE);
    require_form(ip, text_of(g_string_append(list, ", for=\"192.0.2.1:1\";proto=https")), expected);
}

/* ---- The headers together ---- */

static ration_text value_named(const ration_request *request, const char *name)
{
    for (size_t i = 0; i < request->attribute_count; i++) {
        if (rn_text_is(request->attributes[i].name, name))
            return request->attributes[i].value;
    }
    return ration_text_of("");
}

static void check_attributes(http_message *message, const ration_text *lines)
{
    static ration_policy *policy;
    if (!policy)
        ration_policy_parse(policy_yaml, strlen(policy_yaml), NULL, &policy, NULL);
    struct sockaddr_in6 peer = {AF_INET6, .sin6_addr.s6_addr = {[10] = 255, 255, 127, 0, 0, 1}};
    request_list requests;
    request_list_init(&requests);
    g_autoptr(GString) scratch = g_string_new(NULL);
    http_exchange exchange = {.settings = &(http_settings){0},
                              .message = message,
                              .peer = (struct sockaddr *)&peer,
                              .requests = &requests,
                              .scratch = scratch};
    if (!forwarded_read(&exchange, policy)) {
        require(strstr(message->problem.detail, "\"q\" is repeated"));
        request_list_destroy(&requests);
        return;
    }
    const ration_request *request = request_list_seal(&requests);
    require(rn_text_equal(value_named(request, "ip"), model_client(lines[0])));
    ration_text uri = rn_text_trim(lines[1]);
    require(rn_text_equal(value_named(request, "path"), rn_text_before(uri, '?')));
    require(rn_text_equal(value_named(request, "host"), rn_text_trim(lines[2])));
    require(value_named(request, "q").size <= uri.size);
    require(value_named(request, "c").size <= lines[3].size);
    request_list_destroy(&requests);
}

static void check_headers(const ration_text *lines)
{
    static const char *const names[] = {"X-Forwarded-For", "X-Forwarded-Uri", "X-Forwarded-Host",
                                        "Cookie"};
    g_autoptr(GString) head = g_string_new("GET /v1/auth HTTP/1.1\r\nHost: a\r\n");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_string_append(g_string_append(head, names[i]), ": ");
        g_string_append(g_string_append_len(head, lines[i].data, (gssize)lines[i].size), "\r\n");
    }
    ration_text input = text_of(g_string_append(head, "\r\n"));
    http_message *message = http_message_new();
    if (http_message_read(message, &input) == MESSAGE_HAS_HEAD)
        check_attributes(message, lines);
    http_message_free(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ration_text rest = {(const char *)data, size};
    ration_text lines[4];
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        lines[i] = take_until(&rest, '\n');
    for (ration_text list = lines[0]; list.size;)
        check_address(rn_text_trim(take_until(&list, ',')));
    check_path(lines[1]);
    check_host(lines[2]);
    check_folding(lines[3]);
    check_identities(lines[3]);
    check_forwarded(lines[0]);
    check_headers(lines);
    return 0;
}
