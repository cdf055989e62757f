/* The keys of CL.THROTTLE and RATION.TAKE as named values. Both start with their database, which
 * is named unless it is 0. */
#include "server/resp/commands.h"

#define TEN(start)                                                                                 \
    start "0" start "1" start "2" start "3" start "4" start "5" start "6" start "7" start          \
          "8" start "9"
#define HUNDRED(start)                                                                             \
    TEN(start "0")                                                                                 \
    TEN(start "1")                                                                                 \
    TEN(start "2")                                                                                 \
    TEN(start "3")                                                                                 \
    TEN(start "4") TEN(start "5") TEN(start "6") TEN(start "7") TEN(start "8") TEN(start "9")

/* A key reader gives static text. */
static ration_text database_text(uint8_t database)
{
    static const char three_digits_each[] = HUNDRED("0") HUNDRED("1") HUNDRED("2");
    ration_text digits = {three_digits_each + (size_t)3 * database, 3};
    return rn_text_after(digits, (size_t)(database < 100) + (database < 10));
}

static size_t read_key(ration_text key, size_t scope_size, ration_attribute *parts)
{
    uint8_t database = key.size ? (uint8_t)key.data[0] : 0;
    parts[0] =
        (ration_attribute){ration_text_of("key"), rn_text_after(key, MIN(scope_size, key.size))};
    parts[1] = (ration_attribute){ration_text_of("database"), database_text(database)};
    return database ? 2 : 1;
}

size_t resp_read_take_key(ration_text key, ration_attribute parts[RATION_MAX_KEY_PARTS])
{
    return read_key(key, sizeof(uint64_t), parts);
}

size_t resp_read_throttle_key(ration_text key, ration_attribute parts[RATION_MAX_KEY_PARTS])
{
    return read_key(key, sizeof(uint8_t), parts);
}

static bool is_database(const ration_attribute *part)
{
    int64_t number;
    return rn_text_is(part->name, "database") && resp_read_integer(part->value, &number) &&
           number > 0 && rn_text_equal(part->value, database_text((uint8_t)number));
}

/* NOLINTBEGIN(readability-non-const-parameter): the type is ration_key_checker */
char *resp_check_key(void *context G_GNUC_UNUSED, const char *name, const ration_attribute *parts,
                     size_t count, int64_t *period_us G_GNUC_UNUSED)
{
    size_t keys = 0, databases = 0;
    for (size_t i = 0; parts && i < count; i++) {
        keys += rn_text_is(parts[i].name, "key") && parts[i].value.size <= RATION_MAX_VALUE_SIZE;
        databases += is_database(&parts[i]);
    }
    if (!parts || (keys == 1 && databases <= 1 && count == keys + databases))
        return NULL;
    return g_strdup_printf("%s counts by key, of up to 8 KiB; give that and nothing else, but for "
                           "a database from 1 to %d if it is not 0",
                           name, RESP_DATABASES - 1);
}
/* NOLINTEND(readability-non-const-parameter) */
