/* From forms and JSON to requests. A function that returns false has set the reader's problem, and
 * may have left requests in the list, which the caller must take out. */
#ifndef RATION_SERVER_REQUEST_INPUT_H
#define RATION_SERVER_REQUEST_INPUT_H

#include "server/request/json_input.h"
#include "server/request/list.h"

typedef struct request_reader {
    request_list *list;
    GString *scratch;
    request_problem *problem;
    bool checks_only; /* refuse every operation but check and peek */

    /* Of the request being read. */
    ration_request *request;
    unsigned fields_seen;
} request_reader;

/* Adds a request to the list. The two functions after this one fill it in, and may both be used. */
bool request_begin(request_reader *reader, ration_op op);
bool request_read_form(request_reader *reader, ration_text form);
bool request_read_json(request_reader *reader, ration_text json);

/* Comes last, and refuses a request that lacks a field which the engine could not tell from 0. */
bool request_end(request_reader *reader);

/* Adds a request for each item of a JSON list. With `refusals`, an item that is wrong is noted
 * there in place of failing them all. */
bool request_read_batch(request_reader *reader, ration_text json, GString *refusals);

/* In `refusals`, each of these is followed by a problem as JSON. They are not aligned. */
typedef struct request_refusal {
    size_t read_count; /* of the batch's requests before it */
    size_t size;
} request_refusal;

/* Whether the text opens a JSON object or list, which no form does. */
bool request_looks_like_json(ration_text body);

#endif
