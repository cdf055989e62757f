#include "server/request/usage_json.h"

#include "server/request/json_output.h"

json_t *attributes_json(const ration_attribute *attributes, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, attributes[i].name.data, json_string(attributes[i].value.data));
    return object;
}

json_t *usage_json(const ration_attribute *attributes, size_t count, const ration_period *period)
{
    return json_pack("{s:o, s:o, s:o, s:I, s:o}", "attributes", attributes_json(attributes, count),
                     "start", json_of_seconds(period->start_us), "end",
                     json_of_seconds(period->end_us), "used", (json_int_t)period->used, "limit",
                     period->limit == RATION_UNLIMITED ? json_null() : json_integer(period->limit));
}
