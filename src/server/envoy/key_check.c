#include "server/envoy/key_check.h"

#include "server/envoy/match.h"

static const ration_text *value_of(const ration_attribute *parts, size_t count, ration_text name)
{
    for (size_t i = 0; i < count; i++) {
        if (rn_text_equal(parts[i].name, name) && parts[i].value.size <= RATION_MAX_VALUE_SIZE)
            return &parts[i].value;
    }
    return NULL;
}

static ProtobufCBinaryData bytes_of(ration_text text)
{
    return (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
}

/* Puts the values in the order of the way down to the limit, and matches them as a request's. */
static bool is_key_of(const envoy_domain *domain, const envoy_limit *limit,
                      const ration_attribute *parts, size_t count)
{
    Rls__Entry entries[RATION_MAX_ATTRIBUTES], *list[RATION_MAX_ATTRIBUTES];
    size_t left = count - 1;
    for (const envoy_node *node = limit->descriptor; node->parent; node = node->parent) {
        const ration_text *value = value_of(parts, count, node->key);
        if (!value || left-- == 0)
            return false;
        entries[left] = (Rls__Entry){.key = bytes_of(node->key), .value = bytes_of(*value)};
        list[left] = &entries[left];
    }
    g_autoptr(GString) key = g_string_new(NULL);
    Rls__Descriptor descriptor = {.n_entries = count - 1, .entries = list};
    if (left || envoy_match(domain, &descriptor, key) != limit)
        return false;

    /* The key may have a pattern in place of a value, or one name twice. */
    ration_attribute counted[RATION_MAX_KEY_PARTS];
    envoy_read_key((ration_text){key->str, key->len}, counted);
    for (size_t i = 0; i < count; i++) {
        const ration_text *value = value_of(counted, count, parts[i].name);
        if (!value || !rn_text_equal(*value, parts[i].value))
            return false;
    }
    return true;
}

static char *refuse(const char *name, const envoy_domain *domain, const envoy_limit *limit)
{
    if (!domain)
        return g_strdup_printf("the Envoy config has no limit \"%s\" any more", name);
    g_autofree char *path = limit ? envoy_node_path(limit->descriptor) : g_strdup("any entries");
    return g_strdup_printf(
        "those values are no key of the Envoy limit \"%s\"; give domain=%s and a "
        "descriptor that is counted under it (%s), with the pattern itself for "
        "share_threshold",
        name, domain->name.data, path);
}

char *envoy_check_key(const envoy_config *config, const char *name, const ration_attribute *parts,
                      size_t count, int64_t *period_us)
{
    const ration_text *given = parts ? value_of(parts, count, ration_text_of("domain")) : NULL;
    const envoy_domain *example_domain = NULL;
    const envoy_limit *example = NULL;
    size_t fitting = 0;
    for (guint i = 0; i < config->domains->len; i++) {
        const envoy_domain *domain = config->domains->pdata[i];
        bool is_given = given && rn_text_equal(*given, domain->name);
        if (strcmp(domain->label, name) == 0) { /* the counter of a descriptor's own limit */
            *period_us = 0;
            if (!parts || is_given)
                return NULL;
            example_domain = domain;
            example = NULL;
        }
        for (guint j = 0; j < domain->limits->len; j++) {
            const envoy_limit *limit = domain->limits->pdata[j];
            if (limit->unlimited || strcmp(limit->label, name) != 0)
                continue;
            example_domain = domain;
            example = limit;
            if (parts && !(is_given && is_key_of(domain, limit, parts, count)))
                continue;
            int64_t own_us = envoy_units[limit->unit].period_us;
            *period_us = fitting++ && *period_us != own_us ? 0 : own_us;
        }
    }
    return fitting ? NULL : refuse(name, example_domain, example);
}
