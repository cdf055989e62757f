/* A hash of a key's values that is the same in every process and version. */
#ifndef RATION_STORE_DIGEST_H
#define RATION_STORE_DIGEST_H

#include <ration/engine.h>

typedef struct rn_digest {
    unsigned char bytes[16];
} rn_digest;

rn_digest rn_digest_of(ration_text key);

#endif
