/* The JSON reader, against jansson. The input is too short to nest as deep as jansson's limit. */
#include "fuzz/fuzz.h"
#include "json/agreement.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rn_json_reader reader = {0}; /* a new one has no room to spare, which would hide an overrun */
    require(agrees_with_jansson(&reader, (ration_text){(const char *)data, size}));
    rn_json_reader_clear(&reader);
    return 0;
}
