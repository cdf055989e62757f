/* What a check or peek is to get if its store fails. Zero is the default. */
#ifndef RATION_UTIL_ON_STORE_ERROR_H
#define RATION_UTIL_ON_STORE_ERROR_H

typedef enum rn_on_store_error {
    RN_ON_ERROR_LOCAL,
    RN_ON_ERROR_ALLOW,
    RN_ON_ERROR_DENY
} rn_on_store_error;

#endif
