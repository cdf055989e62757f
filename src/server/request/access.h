/* The comparison of tokens, for every protocol. */
#ifndef RATION_SERVER_REQUEST_ACCESS_H
#define RATION_SERVER_REQUEST_ACCESS_H

#include <ration/engine.h>
#include <sodium/utils.h>

/* Its time tells nothing of the token but its length. */
static inline bool access_token_is(const char *token, ration_text given)
{
    return given.size == strlen(token) && sodium_memcmp(given.data, token, given.size) == 0;
}

#endif
