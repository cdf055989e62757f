#include <ration/ration.h>

const char *ration_status_text(ration_status status)
{
    switch (status) {
    case RATION_OK:
        return "no error";
    case RATION_PENDING:
        return "the answer will come later";
    case RATION_ERROR_MEMORY:
        return "out of memory";
    case RATION_ERROR_ARGUMENT:
        return "a required pointer is NULL, `reserved` is not zero, or the operation is not one "
               "that this call takes";
    case RATION_ERROR_ALGORITHM:
        return "wrong algorithm; a bucket takes only the token bucket, a limiter any but "
               "concurrency";
    case RATION_ERROR_COUNT:
        return "the count is too large; use at most 10^15";
    case RATION_ERROR_PERIOD:
        return "the period is out of range; use 1 ms to 400 days, in nanoseconds";
    case RATION_ERROR_BURST:
        return "wrong burst; only a bucket with a count above 0 takes one, of at most 10^15";
    case RATION_ERROR_COST:
        return "the cost is too large; use at most 10^15";
    case RATION_ERROR_MEMORY_CAP:
        return "the memory cap is too small; use at least 64 KiB";
    case RATION_ERROR_POLICY:
        return "the policy has mistakes";
    case RATION_ERROR_REQUEST:
        return "the request is invalid";
    case RATION_ERROR_STORE:
        return "the state file or the Redis settings cannot be used";
    case RATION_ERROR_FORK:
        return "the engine was made before a fork; make one in this process";
    case RATION_ERROR_FULL:
        return "there are as many overrides as there can be; remove one first";
    case RATION_ERROR_NOT_FOUND:
        return "that key has no override; it may have expired";
    }
    return "unknown status";
}

const char *ration_version(void)
{
    return RATION_VERSION;
}
