#include "engine/explain/attributes.h"

#include "engine/explain/reasons.h"
#include "policy/countries.h"
#include "policy/key_text.h"

static const char *name_text(GStringChunk *texts, ration_text name)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    rn_value_append_text(shown, &(rn_attribute){0}, name);
    return g_string_chunk_insert(texts, shown->str);
}

static ration_text given_value(const ration_request *request, ration_text name)
{
    for (size_t i = 0; i < request->attribute_count; i++) {
        if (rn_text_equal(request->attributes[i].name, name))
            return request->attributes[i].value;
    }
    return (ration_text){0};
}

/* The policy works a derived attribute out, whatever the request says of it. */
static bool is_replaced(const rn_attribute *attribute, rn_values *values)
{
    ration_text given = given_value(values->request, attribute->name);
    if (!attribute->by || !given.size)
        return false;
    rn_value wanted = {0};
    rn_value_set(&wanted, attribute, given);
    bool differs = !rn_text_equal(wanted.text, rn_values_get(values, attribute)->text);
    rn_value_clear(&wanted);
    return differs;
}

static ration_text root_name(const rn_attribute *attribute)
{
    while (attribute->by)
        attribute = attribute->by;
    return attribute->name;
}

static bool is_from_ip(const rn_attribute *attribute, const rn_values *values)
{
    return attribute->is_else_ip && !given_value(values->request, attribute->name).size;
}

static const char *source_of(const rn_attribute *attribute, rn_values *values)
{
    if (rn_values_get(values, attribute)->text.size == 0)
        return "missing";
    if (is_from_ip(attribute, values))
        return "lookup";
    if (!attribute->by || rn_values_stand_in(values, attribute))
        return given_value(values->request, attribute->name).size ? "request" : "default";
    const rn_value *by = rn_values_get(values, attribute->by);
    if (attribute->column)
        return rn_values_derive(values, attribute).size ? "table" : "default";
    if (attribute->countries)
        return by->is_address && rn_country_of(attribute->countries, &by->address).size ? "geoip"
                                                                                        : "default";
    return rn_values_derive(values, attribute).data ? "lookup" : "default";
}

static ration_explained_attribute *add(GPtrArray *list, const char *name, const char *source)
{
    ration_explained_attribute *added = g_new(ration_explained_attribute, 1);
    *added = (ration_explained_attribute){.name = name, .source = source};
    g_ptr_array_add(list, added);
    return added;
}

static bool is_read(const ration_policy *policy, ration_text name)
{
    for (guint i = 0; i < policy->attributes->len; i++) {
        if (rn_text_equal(((const rn_attribute *)policy->attributes->pdata[i])->name, name))
            return true;
    }
    return false;
}

void rn_explain_attributes(GPtrArray *list, GStringChunk *texts, const ration_policy *policy,
                           rn_values *values)
{
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        ration_explained_attribute *added =
            add(list, name_text(texts, attribute->name), source_of(attribute, values));
        g_autoptr(GString) value = g_string_new(NULL);
        rn_reasons_append_value(value, attribute, rn_values_get(values, attribute)->text);
        added->value = g_string_chunk_insert(texts, value->str);
        if (attribute->by)
            added->by = name_text(texts, attribute->by->name);
        else if (is_from_ip(attribute, values))
            added->by = "ip";
        if (is_replaced(attribute, values))
            added->ignored_for = name_text(texts, root_name(attribute));
    }
    for (size_t i = 0; i < values->request->attribute_count; i++) {
        ration_text name = values->request->attributes[i].name;
        if (policy->is_from_limit && rn_text_is(name, "ip"))
            add(list, "ip", "request")->value =
                name_text(texts, given_value(values->request, name));
        else if (!is_read(policy, name))
            add(list, name_text(texts, name), "unused");
    }
}
