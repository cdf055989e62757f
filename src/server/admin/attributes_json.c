#include "server/admin/attributes_json.h"

#include "policy/countries.h"
#include "policy/key_text.h"
#include "policy/request.h"

static json_t *name_json(ration_text name)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    rn_value_append_text(shown, &(rn_attribute){0}, name);
    return json_string(shown->str);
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

static json_t *root_json(const rn_attribute *attribute)
{
    while (attribute->by)
        attribute = attribute->by;
    return name_json(attribute->name);
}

static const char *source_of(const rn_attribute *attribute, rn_values *values)
{
    if (rn_values_get(values, attribute)->text.size == 0)
        return "missing";
    if (!attribute->by || rn_values_stand_in(values, attribute))
        return given_value(values->request, attribute->name).size ? "request" : "default";
    const rn_value *by = rn_values_get(values, attribute->by);
    if (attribute->countries)
        return by->is_address && rn_country_of(attribute->countries, &by->address).size ? "geoip"
                                                                                        : "default";
    return g_hash_table_contains(attribute->lookup, &by->text) ? "lookup" : "default";
}

static json_t *attribute_json(const rn_attribute *attribute, rn_values *values)
{
    g_autoptr(GString) value = g_string_new(NULL);
    reasons_append_value(value, attribute, rn_values_get(values, attribute)->text);
    return json_pack("{s:o, s:s, s:s, s:o*, s:o*}", "name", name_json(attribute->name), "value",
                     value->str, "source", source_of(attribute, values), "by",
                     attribute->by ? name_json(attribute->by->name) : NULL, "ignored_for",
                     is_replaced(attribute, values) ? root_json(attribute) : NULL);
}

static bool is_read(const ration_policy *policy, ration_text name)
{
    for (guint i = 0; i < policy->attributes->len; i++) {
        if (rn_text_equal(((const rn_attribute *)policy->attributes->pdata[i])->name, name))
            return true;
    }
    return false;
}

/* An unused attribute may be a secret one misspelt, so its value is left out. */
json_t *attributes_json(const ration_policy *policy, rn_values *values)
{
    json_t *list = json_array();
    for (guint i = 0; i < policy->attributes->len; i++)
        json_array_append_new(list, attribute_json(policy->attributes->pdata[i], values));
    for (size_t i = 0; i < values->request->attribute_count; i++) {
        ration_text name = values->request->attributes[i].name;
        if (!is_read(policy, name))
            json_array_append_new(list, json_pack("{s:o, s:n, s:s}", "name", name_json(name),
                                                  "value", "source", "unused"));
    }
    return list;
}
