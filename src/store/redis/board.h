/* Keeps an engine's overrides in Redis, and polls for those that other nodes change. For the thread
 * of its loop; the overrides' home that it sets up is for any other. */
#ifndef RATION_STORE_REDIS_BOARD_H
#define RATION_STORE_REDIS_BOARD_H

#include "engine/overrides/overrides.h"
#include "store/redis/client/client.h"
#include "store/redis/script/script.h"
#include "util/io/mailbox.h"

#include <semaphore.h>

#define RN_VERSION_SIZE 41

typedef struct rn_board_call {
    rn_redis_call call; /* first, as the client hands back this pointer */
    struct rn_board *board;
    const char *id, *text; /* NULL in a poll */
    int64_t expires_us;
    char *failure;
    sem_t *finished; /* or NULL */
} rn_board_call;

typedef struct rn_board {
    rn_redis *redis;
    unsigned script;
    rn_script_writer *writer;
    rn_mailbox *mailbox;
    rn_overrides *overrides;
    void (*warn)(void *context, const char *line);
    void *context;

    uv_timer_t timer;
    rn_board_call poll;
    bool is_polling;
    char version[RN_VERSION_SIZE];
} rn_board;

/* The caller sets the first seven fields before the loop runs, and has zeroed the rest. */
void rn_board_init(rn_board *board, uv_loop_t *loop);

/* Starts polling, and posts `first_poll` when that has succeeded or failed. */
void rn_board_start(rn_board *board, sem_t *first_poll);

/* Its memory must last until the loop has ended. */
void rn_board_close(rn_board *board);

#endif
