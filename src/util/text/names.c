#include "util/text/names.h"

#include <glib.h>

static rn_names join(const char *const *names, size_t count, const char *last_joint)
{
    rn_names list = {""};
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            g_strlcat(list.text, i + 1 < count ? ", " : last_joint, sizeof list.text);
        g_strlcat(list.text, names[i], sizeof list.text);
    }
    return list;
}

rn_names rn_algorithm_names(rn_algorithm_test test, const char *last_joint)
{
    const char *names[RN_ALGORITHM_COUNT];
    size_t count = 0;
    for (ration_algorithm algorithm = 0; algorithm < RN_ALGORITHM_COUNT; algorithm++) {
        if (!test || test(algorithm))
            names[count++] = rn_algorithms[algorithm]->name;
    }
    return join(names, count, last_joint);
}

rn_names rn_operation_names(rn_operation_test test, const char *last_joint)
{
    const char *names[RN_OPERATION_COUNT];
    size_t count = 0;
    for (ration_op op = 0; op < RN_OPERATION_COUNT; op++) {
        if (!test || test(op))
            names[count++] = rn_operations[op].name;
    }
    return join(names, count, last_joint);
}
