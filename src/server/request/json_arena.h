/* Lets a thread use jansson without malloc. Such a thread must free its JSON values itself, and
 * soon: its arena is reused only when it holds none. */
#ifndef RATION_SERVER_REQUEST_JSON_ARENA_H
#define RATION_SERVER_REQUEST_JSON_ARENA_H

/* Call before any thread starts. Threads without an arena go on using malloc. */
void json_arena_install(void);

/* For the calling thread. */
void json_arena_open(void);
void json_arena_close(void);

#endif
