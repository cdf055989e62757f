/* The arrays move as they grow, so until the list is sealed a text's `data` holds an offset into
 * `bytes`, and a request has only the counts of its attributes and rules. */
#include "server/request/list.h"

#include "util/text/append.h"

void request_list_init(request_list *list)
{
    list->requests = g_array_new(FALSE, FALSE, sizeof(ration_request));
    list->attributes = g_array_sized_new(FALSE, FALSE, sizeof(ration_attribute), 1);
    list->rules = g_array_sized_new(FALSE, FALSE, sizeof(ration_text), 1);
    list->directs = g_array_new(FALSE, TRUE, sizeof(ration_direct));
    list->direct_items = g_array_new(FALSE, FALSE, sizeof(ration_direct_limit));
    list->overdrafts = g_array_new(FALSE, TRUE, sizeof(ration_overdraft));
    list->bytes = g_string_new(NULL);
    list->peak_size = 0;
    memset(&list->room, 0, sizeof list->room);
}

void request_list_destroy(request_list *list)
{
    g_array_unref(list->requests);
    g_array_unref(list->attributes);
    g_array_unref(list->rules);
    g_array_unref(list->directs);
    g_array_unref(list->direct_items);
    g_array_unref(list->overdrafts);
    g_string_free(list->bytes, TRUE);
}

/* Adds an item that is not yet set. A call into GLib for each would cost a pipeline a tenth of its
 * time, so the list notes how many items each array has been grown to hold. */
static inline void *extend(GArray *array, guint *room, size_t item_size)
{
    guint count = array->len;
    if (count >= *room)
        *room = g_array_set_size(array, count + count / 2 + 1)->len;
    array->len = count + 1;
    return array->data + count * item_size;
}

#define EXTEND(list, field, type) ((type *)extend((list)->field, &(list)->room.field, sizeof(type)))

static ration_request *last_request(request_list *list)
{
    return &g_array_index(list->requests, ration_request, list->requests->len - 1);
}

static inline ration_text keep(request_list *list, ration_text text)
{
    ration_text kept = {GSIZE_TO_POINTER(list->bytes->len), text.size};
    text_append_bytes(list->bytes, text.data, text.size);
    return kept;
}

ration_request *request_list_add(request_list *list, ration_op op)
{
    static const ration_request blank;
    ration_request *request = EXTEND(list, requests, ration_request);
    memcpy(request, &blank, sizeof blank);
    request->op = op;
    return request;
}

void request_list_add_attribute(request_list *list, ration_text name, ration_text value)
{
    ration_attribute *attribute = EXTEND(list, attributes, ration_attribute);
    attribute->name = keep(list, name);
    attribute->value = keep(list, value);
    last_request(list)->attribute_count++;
}

void request_list_add_rule(request_list *list, ration_text name)
{
    ration_text kept = keep(list, name);
    g_array_append_val(list->rules, kept);
    last_request(list)->rule_count++;
}

void request_list_set_ticket(request_list *list, ration_text ticket)
{
    last_request(list)->ticket = keep(list, ticket);
}

void request_list_set_idempotency_key(request_list *list, ration_text key)
{
    last_request(list)->idempotency_key = keep(list, key);
}

void request_list_add_direct(request_list *list, const ration_direct_limit *direct)
{
    ration_direct_limit *kept = EXTEND(list, direct_items, ration_direct_limit);
    *kept = *direct;
    kept->key = keep(list, direct->key);
    while (list->directs->len < list->requests->len)
        *EXTEND(list, directs, ration_direct) = (ration_direct){0};
    g_array_index(list->directs, ration_direct, list->requests->len - 1).count++;
}

/* Until the list is sealed, `limits` is one more than their offset, as 0 must mean none. */
void request_list_set_overdraft(request_list *list, ration_overdraft overdraft, size_t limit_count)
{
    if (overdraft.limits) {
        size_t offset = list->bytes->len;
        text_append_bytes(list->bytes, overdraft.limits, limit_count * sizeof(bool));
        overdraft.limits = GSIZE_TO_POINTER(offset + 1);
    }
    while (list->overdrafts->len < list->requests->len)
        *EXTEND(list, overdrafts, ration_overdraft) = (ration_overdraft){0};
    g_array_index(list->overdrafts, ration_overdraft, list->requests->len - 1) = overdraft;
}

size_t request_list_size(const request_list *list)
{
    return list->requests->len * sizeof(ration_request) +
           list->attributes->len * sizeof(ration_attribute) +
           list->rules->len * sizeof(ration_text) + list->directs->len * sizeof(ration_direct) +
           list->direct_items->len * sizeof(ration_direct_limit) +
           list->overdrafts->len * sizeof(ration_overdraft) + list->bytes->len;
}

static void truncate_directs(request_list *list, size_t count)
{
    if (count >= list->directs->len)
        return;
    guint item_count = 0;
    for (size_t i = 0; i < count; i++)
        item_count += g_array_index(list->directs, ration_direct, i).count;
    g_array_set_size(list->directs, (guint)count);
    g_array_set_size(list->direct_items, item_count);
}

void request_list_truncate(request_list *list, size_t count)
{
    list->peak_size = MAX(list->peak_size, request_list_size(list));
    guint attribute_count = 0;
    guint rule_count = 0;
    for (size_t i = 0; i < count; i++) {
        attribute_count += g_array_index(list->requests, ration_request, i).attribute_count;
        rule_count += g_array_index(list->requests, ration_request, i).rule_count;
    }
    list->requests->len = (guint)count;
    list->attributes->len = attribute_count;
    list->rules->len = rule_count;
    truncate_directs(list, count);
    if (count < list->overdrafts->len)
        g_array_set_size(list->overdrafts, (guint)count);
    if (!count)
        text_clear(list->bytes);
}

static void locate(const request_list *list, ration_text *text)
{
    text->data = list->bytes->str + GPOINTER_TO_SIZE(text->data);
}

const ration_request *request_list_seal(request_list *list)
{
    ration_request *requests = (ration_request *)list->requests->data;
    ration_attribute *attribute = (ration_attribute *)list->attributes->data;
    ration_text *rule = (ration_text *)list->rules->data;
    for (size_t i = 0; i < list->requests->len; i++) {
        ration_request *request = &requests[i];
        request->attributes = attribute;
        for (size_t j = 0; j < request->attribute_count; j++, attribute++) {
            locate(list, &attribute->name);
            locate(list, &attribute->value);
        }
        request->rules = request->rule_count ? rule : NULL;
        for (size_t j = 0; j < request->rule_count; j++, rule++)
            locate(list, rule);
        if (request->ticket.size)
            locate(list, &request->ticket);
        else
            request->ticket.data = NULL;
        if (request->idempotency_key.size)
            locate(list, &request->idempotency_key);
    }
    return requests;
}

const ration_direct *request_list_seal_directs(request_list *list)
{
    if (!list->directs->len)
        return NULL;
    ration_direct *directs =
        (ration_direct *)g_array_set_size(list->directs, list->requests->len)->data;
    ration_direct_limit *item = (ration_direct_limit *)list->direct_items->data;
    for (size_t i = 0; i < list->directs->len; i++) {
        directs[i].limits = item;
        for (size_t j = 0; j < directs[i].count; j++, item++)
            locate(list, &item->key);
    }
    return directs;
}

const ration_overdraft *request_list_seal_overdrafts(request_list *list)
{
    if (!list->overdrafts->len)
        return NULL;
    ration_overdraft *overdrafts =
        (ration_overdraft *)g_array_set_size(list->overdrafts, list->requests->len)->data;
    for (size_t i = 0; i < list->overdrafts->len; i++) {
        size_t place = GPOINTER_TO_SIZE(overdrafts[i].limits);
        overdrafts[i].limits = place ? (const bool *)(list->bytes->str + place - 1) : NULL;
    }
    return overdrafts;
}
