/* Reads what is to be explained: a check, a request of Envoy's, or a command of the Redis protocol.
 * Each goes through the code that reads a client's. */
#ifndef RATION_SERVER_ADMIN_QUESTION_H
#define RATION_SERVER_ADMIN_QUESTION_H

#include "server/admin/call.h"
#include "server/resp/resp.h"

/* Start from zero, and clear it when the explanation is freed. */
typedef struct admin_question {
    const ration_request *request; /* to the policy; or NULL, and then there is `direct` */
    ration_direct direct;

    request_list list;
    envoy_context *envoy;
    resp_context *resp;
} admin_question;

/* False after admin_refuse. */
bool admin_question_read(admin_call *call, admin_question *question);
void admin_question_clear(admin_question *question);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(admin_question, admin_question_clear)

#endif
