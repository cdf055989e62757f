/* The parts of a request, whichever syntax they came in. Errors are as in input.h. */
#ifndef RATION_SERVER_REQUEST_FIELDS_H
#define RATION_SERVER_REQUEST_FIELDS_H

#include "server/request/input.h"
#include "util/text/names.h"

typedef enum field_type {
    FIELD_NUMBER,
    FIELD_TEXT,
    FIELD_NUMBER_OR_TEXT,
    FIELD_BOOLEAN,
    FIELD_NAMES
} field_type;

typedef struct request_field {
    const char *name;
    field_type type;
    bool reserved;           /* the name is never an attribute's */
    bool required;           /* by the operations that it suits */
    bool explains;           /* a `store` that fails has set the problem */
    const char *expected;    /* completes "... must be" */
    rn_operation_test suits; /* NULL if every operation takes it */
    bool (*store)(request_reader *reader, ration_text value);
} request_field;

/* NULL if there is none of that name. */
const request_field *request_field_find(ration_text name);

/* Takes the value as text; a FIELD_NAMES takes one name a call. */
bool request_set_field(request_reader *reader, const request_field *field, ration_text value);

/* Says what the field's value must be. */
bool request_refuse_value(request_reader *reader, const request_field *field);

bool request_add_attribute(request_reader *reader, ration_text name, ration_text value);

/* A pair of a form, decoded: a field if the operation has one of that name, else an attribute. */
bool request_add_pair(request_reader *reader, ration_text name, ration_text value);

#endif
