/* Files in memory, for parsers that take a path. */
#ifndef RATION_TESTS_FUZZ_FILES_H
#define RATION_TESTS_FUZZ_FILES_H

#include "fuzz/fuzz.h"

/* A path that reads as `contents` until the next call with that `number`, which is 0 or 1. */
const char *file_holding(int number, ration_text contents);

/* A folder whose only entry leads to file 0, which must exist. It is removed at exit. */
const char *folder_of_file(void);

#endif
