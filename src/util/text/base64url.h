/* URL-safe Base64 without padding. libsodium's takes constant time, and ten times as long. */
#ifndef RATION_UTIL_TEXT_BASE64URL_H
#define RATION_UTIL_TEXT_BASE64URL_H

#include "util/text/text.h"

/* Both replace what `out` holds. */
void rn_base64url_write(GString *out, ration_text bytes);

/* False unless the text is exactly what some bytes are written as. */
bool rn_base64url_read(GString *out, ration_text text);

#endif
