/* The catalog as a replica's copy. */
#ifndef RATION_ENGINE_TABLES_COPY_H
#define RATION_ENGINE_TABLES_COPY_H

#include "engine/replica/copy.h"

extern const rn_copy_type rn_table_copy_type;

#endif
