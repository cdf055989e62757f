#include "store/redis/board.h"

enum {
    POLL_MS = 400,
    PATIENCE_NS = 2000000000
};

static size_t write_call(rn_redis_call *call, int64_t now_us G_GNUC_UNUSED,
                         int64_t deadline_us G_GNUC_UNUSED, GString *out)
{
    const rn_board_call *self = (rn_board_call *)call;
    return rn_overrides_call_write(self->board->writer, self->board->version, self->id, self->text,
                                   self->expires_us - g_get_real_time(), out);
}

static void load(rn_board *board, ration_text reply)
{
    g_autofree char *text = g_strndup(reply.data, reply.size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    if (!lines[0])
        return;
    g_strlcpy(board->version, lines[0], sizeof board->version);
    if (rn_overrides_load(board->overrides, (const char **)lines + 1, g_strv_length(lines) - 1))
        board->warn(board->context, "an override in Redis is damaged, and is left out");
}

static void finish_call(rn_redis_call *call, const rn_redis_reply *reply)
{
    rn_board_call *self = (rn_board_call *)call;
    if (!reply->failure && reply->text.size)
        load(self->board, reply->text);
    if (!self->id)
        self->board->is_polling = false;
    else if (reply->failure)
        self->failure = g_strdup_printf(
            "Redis did not confirm the change, so list the overrides before trying again: %s",
            reply->failure);
    if (self->finished)
        sem_post(g_steal_pointer(&self->finished));
}

static void send_call(void *context)
{
    rn_board_call *self = context;
    self->call = (rn_redis_call){.script = self->board->script,
                                 .slot = rn_overrides_slot(),
                                 .deadline_ns = uv_hrtime() + PATIENCE_NS,
                                 .write = write_call,
                                 .done = finish_call};
    rn_redis_run(self->board->redis, &self->call);
}

static char *put(void *board, const char *id, const char *text, int64_t expires_us)
{
    sem_t finished;
    sem_init(&finished, 0, 0);
    rn_board_call call = {
        .board = board, .id = id, .text = text, .expires_us = expires_us, .finished = &finished};
    rn_task task = {.run = send_call, .context = &call};
    rn_mailbox_post(call.board->mailbox, &task);
    while (sem_wait(&finished) != 0)
        continue;
    sem_destroy(&finished);
    return call.failure;
}

static void poll_board(uv_timer_t *timer)
{
    rn_board *board = timer->data;
    if (board->is_polling)
        return;
    board->is_polling = true;
    send_call(&board->poll);
}

void rn_board_init(rn_board *board, uv_loop_t *loop)
{
    uv_timer_init(loop, &board->timer);
    board->timer.data = board->poll.board = board;
    board->overrides->home = (rn_override_home){put, board, .loads_changes = true};
}

void rn_board_start(rn_board *board, sem_t *first_poll)
{
    board->poll.finished = first_poll;
    uv_timer_start(&board->timer, poll_board, 0, POLL_MS);
}

void rn_board_close(rn_board *board)
{
    uv_close((uv_handle_t *)&board->timer, NULL);
}
