#include "script/rig.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    START_TRIES = 6000,
    START_PAUSE_US = 5000
};

static struct {
    char *folder, *socket;
    GPid server;
    redisContext *link;
    redisReply *reply;
    rn_script_writer *writer;
    char *decide_sha, *heartbeat_sha;
} rig;

static void end_with_parent(void *context G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static const redisReply *keep(redisReply *reply)
{
    freeReplyObject(rig.reply);
    if (!reply)
        g_error("redis-server is gone: %s", rig.link->errstr);
    return rig.reply = reply;
}

const redisReply *rig_command(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = redisvCommand(rig.link, format, arguments);
    va_end(arguments);
    if (keep(reply)->type == REDIS_REPLY_ERROR)
        fail_msg("%s: %s", format, reply->str);
    return reply;
}

static void connect_when_up(void)
{
    for (int tries = 0; tries < START_TRIES; tries++) {
        rig.link = redisConnectUnix(rig.socket);
        if (!rig.link->err)
            return;
        redisFree(rig.link);
        g_usleep(START_PAUSE_US);
    }
    g_error("redis-server did not start");
}

int rig_start(void **state G_GNUC_UNUSED)
{
    const char *program = g_getenv("RATION_REDIS_SERVER");
    rig.folder = g_dir_make_tmp("ration-script-XXXXXX", NULL);
    rig.socket = g_build_filename(rig.folder, "socket", NULL);
    const char *arguments[] = {program ? program : "redis-server",
                               "--port",
                               "0",
                               "--save",
                               "",
                               "--unixsocket",
                               rig.socket,
                               NULL};
    GError *error = NULL;
    if (!g_spawn_async(rig.folder, (char **)arguments, NULL,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                       end_with_parent, NULL, &rig.server, &error))
        g_error("%s", error->message);
    connect_when_up();
    rig.writer = rn_script_writer_new(RIG_PREFIX);
    rig.decide_sha = g_strdup(rig_command("SCRIPT LOAD %s", rn_decide_lua)->str);
    rig.heartbeat_sha = g_strdup(rig_command("SCRIPT LOAD %s", rn_heartbeat_lua)->str);
    return 0;
}

int rig_stop(void **state G_GNUC_UNUSED)
{
    kill(rig.server, SIGKILL);
    waitpid(rig.server, NULL, 0);
    g_remove(rig.socket);
    g_rmdir(rig.folder);
    redisFree(rig.link);
    freeReplyObject(rig.reply);
    rn_script_writer_free(rig.writer);
    g_free(rig.decide_sha);
    g_free(rig.heartbeat_sha);
    g_free(rig.socket);
    g_free(rig.folder);
    return 0;
}

const char *rig_socket_path(void)
{
    return rig.socket;
}

int64_t rig_now_us(void)
{
    const redisReply *time = rig_command("TIME");
    return strtoll(time->element[0]->str, NULL, 10) * SECOND_US +
           strtoll(time->element[1]->str, NULL, 10);
}

static const redisReply *evaluate(const char *sha, size_t count, GString *arguments)
{
    g_autofree char *start =
        g_strdup_printf("*%zu\r\n$7\r\nEVALSHA\r\n$40\r\n%s\r\n", count + 2, sha);
    g_string_prepend(arguments, start);
    redisAppendFormattedCommand(rig.link, arguments->str, arguments->len);
    void *reply = NULL;
    redisGetReply(rig.link, &reply);
    return keep(reply);
}

const char *rig_try(rn_script_job *const *jobs, size_t count, int64_t redis_now_us,
                    int64_t deadline_us)
{
    g_autoptr(GString) out = g_string_new(NULL);
    size_t written = rn_script_write(rig.writer, jobs, count, redis_now_us, deadline_us, out);
    const redisReply *reply = evaluate(rig.decide_sha, written, out);
    if (reply->type == REDIS_REPLY_ERROR)
        return reply->str;
    return rn_script_read((ration_text){reply->str, reply->len}, jobs, count);
}

void rig_run(rn_script_job *const *jobs, size_t count)
{
    size_t done = 0;
    do {
        const char *failure = rig_try(jobs + done, count - done, g_get_real_time(), INT64_MAX);
        if (failure)
            fail_msg("%s", failure);
        while (done < count && !jobs[done]->is_put_off)
            done++;
    } while (done < count);
}

void rig_use_epoch(bool uses)
{
    rn_script_writer_free(rig.writer);
    rig.writer = rn_script_writer_new(RIG_PREFIX);
    if (!uses)
        return;
    rn_script_writer_expect(rig.writer, 0, 0, true);
    assert_null(rig_try(NULL, 0, 0, INT64_MAX));
    uint32_t epoch = rn_script_epoch_of((ration_text){rig.reply->str, rig.reply->len}, 0);
    assert_true(epoch > 0);
    rn_script_writer_expect(rig.writer, 0, epoch, false);
}

long long rig_heartbeat(uint64_t node_id, bool leaving)
{
    g_autoptr(GString) out = g_string_new(NULL);
    size_t written =
        rn_heartbeat_write(rig.writer, node_id, leaving ? RN_BEAT_LEAVING : RN_BEAT_ALIVE, 0, out);
    const redisReply *reply = evaluate(rig.heartbeat_sha, written, out);
    assert_int_equal(reply->type, REDIS_REPLY_INTEGER);
    return reply->integer & ~RN_BEAT_WAS_MISSING;
}

size_t rig_assert_all_expire(void)
{
    const char *counts = strstr(rig_command("INFO keyspace")->str, "keys=");
    if (!counts)
        return 0;
    size_t keys = strtoul(counts + strlen("keys="), NULL, 10);
    assert_int_equal(strtoul(strstr(counts, "expires=") + strlen("expires="), NULL, 10), keys);
    return keys;
}
