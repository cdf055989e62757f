/* Requests on their way to the engine, with their own copy of every text. A list that is reused
 * stops allocating once it has grown to fit. */
#ifndef RATION_SERVER_REQUEST_LIST_H
#define RATION_SERVER_REQUEST_LIST_H

#include <glib.h>
#include <ration/engine.h>

typedef struct request_list {
    GArray *requests;
    GArray *attributes;
    GArray *rules;
    GArray *directs;      /* of ration_direct, up to the last request that has any */
    GArray *direct_items; /* of ration_direct_limit */
    GArray *overdrafts;   /* of ration_overdraft, up to the last request that has one */
    GString *bytes;
    struct {
        guint requests, attributes, directs, direct_items, overdrafts;
    } room;
    size_t peak_size; /* the largest request_list_size before a truncation */
} request_list;

void request_list_init(request_list *list);
void request_list_destroy(request_list *list);

/* The request is for the caller to fill in, texts aside, and lasts until the next is added. */
ration_request *request_list_add(request_list *list, ration_op op);

/* These go to the last request. */
void request_list_add_attribute(request_list *list, ration_text name, ration_text value);
void request_list_add_rule(request_list *list, ration_text name);
void request_list_set_ticket(request_list *list, ration_text ticket);
void request_list_set_idempotency_key(request_list *list, ration_text key);
void request_list_add_direct(request_list *list, const ration_direct_limit *direct);
void request_list_set_overdraft(request_list *list, ration_overdraft overdraft, size_t limit_count);

static inline size_t request_list_count(const request_list *list)
{
    return list->requests->len;
}

/* The bytes that its requests take. */
size_t request_list_size(const request_list *list);

/* Keeps only the first `count` requests. */
void request_list_truncate(request_list *list, size_t count);

/* The requests as the engine takes them. Truncate the list to 0 before using it again. */
const ration_request *request_list_seal(request_list *list);

/* What goes with the sealed requests to ration_engine_submit_overdraft. */
const ration_direct *request_list_seal_directs(request_list *list);
const ration_overdraft *request_list_seal_overdrafts(request_list *list);

#endif
