#include "policy/value.h"

#include "policy/hops.h"
#include "policy/path.h"
#include "policy/spelling.h"

/* Goes before a text that could be mistaken for an address's bytes. */
#define NOT_AN_ADDRESS 0xfd

static void normalise_ip(rn_value *value, const rn_attribute *attribute)
{
    value->is_address = rn_address_parse(value->text, &value->address);
    if (!value->is_address) {
        value->text = rn_client_of_value(value->text, attribute->trusted_proxies);
        value->is_address = rn_address_parse(value->text, &value->address);
    }
    if (value->is_address) {
        value->carrier = value->address;
        value->is_carried = rn_address_unwrap(&value->address);
        value->text = rn_address_bytes(&value->address);
    } else if (value->text.size && (unsigned char)value->text.data[0] >= NOT_AN_ADDRESS) {
        char *marked = rn_spelling_room(value, value->text.size + 1);
        marked[0] = (char)NOT_AN_ADDRESS;
        memcpy(marked + 1, value->text.data, value->text.size);
        value->text = (ration_text){marked, value->text.size + 1};
    }
}

static void normalise_host(rn_value *value)
{
    ration_text host = value->text;
    const char *colon = memrchr(host.data, ':', host.size);
    size_t before = colon ? (size_t)(colon - host.data) : 0;
    /* In an IPv6 address, only a colon after the bracket starts a port. */
    if (before > 0 && (colon[-1] == ']' || !memchr(host.data, ':', before)))
        host.size = before;
    if (host.size > 1 && host.data[host.size - 1] == '.')
        host.size--;
    value->text = host;
    rn_spelling_ignore_case(value);
}

static void read_in_any_case(rn_value *value)
{
    ration_text own = value->text;
    rn_spelling_fold(value);
    if (!rn_text_equal(value->text, own))
        rn_spelling_readings(value)->texts[value->reading_count++] = value->text;
    value->text = own;
}

void rn_value_normalise(rn_value *value, const rn_attribute *attribute)
{
    value->steps = 0;
    if (attribute->kind == RN_ATTRIBUTE_CREDENTIALS)
        rn_spelling_credentials(value);
    if (attribute->fold)
        rn_spelling_fold(value);
    if (value->text.size == 0)
        return;
    if (attribute->kind == RN_ATTRIBUTE_IP)
        normalise_ip(value, attribute);
    else if (attribute->kind == RN_ATTRIBUTE_PATH)
        rn_path_read(value);
    else if (attribute->kind == RN_ATTRIBUTE_HOST)
        normalise_host(value);
    else if (attribute->kind == RN_ATTRIBUTE_METHOD)
        rn_spelling_ignore_case(value);
    else if (attribute->kind == RN_ATTRIBUTE_EMAIL)
        rn_spelling_email(value);
    else if (attribute->kind == RN_ATTRIBUTE_PHONE)
        rn_spelling_phone(value);
    else if (attribute->matches_any_case)
        read_in_any_case(value);
}

void rn_value_clear(rn_value *value)
{
    for (size_t i = 0; i < G_N_ELEMENTS(value->rooms); i++) {
        if (value->rooms[i])
            g_string_free(value->rooms[i], TRUE);
    }
    if (value->readings)
        g_string_free(value->readings->room, TRUE);
    g_free(value->readings);
}

size_t rn_value_room(const rn_value *value)
{
    size_t room =
        value->readings ? sizeof *value->readings + value->readings->room->allocated_len : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(value->rooms); i++)
        room += value->rooms[i] ? value->rooms[i]->allocated_len : 0;
    return room;
}
