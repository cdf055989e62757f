#include "engine/tables/row.h"

rn_row *rn_row_new(rn_row_key key, ration_text columns, int64_t version)
{
    size_t size = sizeof(rn_row) + key.bytes.size + columns.size;
    rn_row *row = g_malloc0(size);
    row->size = (uint16_t)size;
    row->key_size = (uint16_t)key.bytes.size;
    row->is_digest = key.is_digest;
    row->version = version;
    memcpy(row->bytes, key.bytes.data, key.bytes.size);
    if (columns.size)
        memcpy(row->bytes + key.bytes.size, columns.data, columns.size);
    return row;
}

rn_row *rn_removal_new(rn_row_key key, int64_t version, int64_t until_us)
{
    rn_row *row = rn_row_new(key, (ration_text){(const char *)&until_us, sizeof until_us}, version);
    row->is_removal = true;
    return row;
}

int64_t rn_removal_until_us(const rn_row *removal)
{
    int64_t until_us;
    memcpy(&until_us, removal->bytes + removal->key_size, sizeof until_us);
    return until_us;
}
