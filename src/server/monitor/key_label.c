#include "server/monitor/key_label.h"

uint64_t key_label_secrecy(const ration_policy *policy)
{
    uint64_t sum = 0;
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        uint64_t hash = 0;
        if (attribute->secret)
            memcpy(&hash, rn_digest_of(attribute->name).bytes, sizeof hash);
        sum += hash;
    }
    return sum;
}
