#include "store/digest.h"

#include <sodium/crypto_generichash.h>

rn_digest rn_digest_of(ration_text key)
{
    rn_digest digest;
    crypto_generichash(digest.bytes, sizeof digest.bytes, (const unsigned char *)key.data, key.size,
                       NULL, 0);
    return digest;
}
