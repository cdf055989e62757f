#include "tools/replay/trace.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_COUNT 2048
#define CHUNK_SIZE (CHUNK_COUNT * sizeof(traced))

void spool_clear(spool *shared)
{
    if (shared->file)
        fclose(shared->file);
    g_free(shared->error);
}

static void fail(spool *shared)
{
    if (!shared->error)
        shared->error = g_strdup_printf("cannot keep the requests for --suggest in %s: %s; set "
                                        "TMPDIR to a folder with room",
                                        g_get_tmp_dir(), strerror(errno));
}

static FILE *open_unnamed(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "ration-XXXXXX", NULL);
    int descriptor = g_mkstemp(path);
    return descriptor < 0 || unlink(path) != 0 ? NULL : fdopen(descriptor, "w+");
}

static void write_chunk(spool *shared, const void *chunk)
{
    if (!shared->file && !shared->error)
        shared->file = open_unnamed();
    if (!shared->file || fwrite(chunk, CHUNK_SIZE, 1, shared->file) != 1 || fflush(shared->file))
        fail(shared);
    shared->chunk_count++;
}

void trace_init(trace *requests, spool *shared)
{
    *requests = (trace){shared, g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                        g_array_new(FALSE, FALSE, sizeof(traced))};
}

void trace_clear(trace *requests)
{
    g_array_unref(requests->chunks);
    g_array_unref(requests->tail);
}

void trace_add(trace *requests, traced request)
{
    g_array_append_val(requests->tail, request);
    if (requests->tail->len < CHUNK_COUNT)
        return;
    g_array_append_val(requests->chunks, requests->spool->chunk_count);
    write_chunk(requests->spool, requests->tail->data);
    g_array_set_size(requests->tail, 0);
}

void trace_walk(const trace *requests,
                bool (*visit)(void *context, const traced *run, size_t count), void *context)
{
    traced chunk[CHUNK_COUNT];
    spool *shared = requests->spool;
    for (guint i = 0; i < requests->chunks->len && !shared->error; i++) {
        off_t offset = (off_t)(g_array_index(requests->chunks, uint64_t, i) * CHUNK_SIZE);
        if (pread(fileno(shared->file), chunk, CHUNK_SIZE, offset) != (ssize_t)CHUNK_SIZE)
            fail(shared);
        else if (!visit(context, chunk, CHUNK_COUNT))
            return;
    }
    visit(context, (const traced *)(void *)requests->tail->data, requests->tail->len);
}
