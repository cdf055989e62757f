/* A file that holds one secret, such as a token or a password. */
#ifndef RATION_UTIL_IO_SECRET_FILE_H
#define RATION_UTIL_IO_SECRET_FILE_H

/* Gives the file's one line, to g_free, without a byte order mark or the white space around it.
 * Returns NULL, or a static phrase on why there is none, which shows nothing of the file. */
const char *rn_secret_file_read(const char *path, char **secret);

#endif
