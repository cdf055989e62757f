/* The layouts are those of SQLite's file format. Two things prove that a commit was complete, as
 * both are written only after its flush: a frame that follows it, and its count in the `-shm`. */
#include "store/journal/wal.h"

#include <fcntl.h>
#include <glib.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAGIC 0x377F0682 /* plus 1 if checksums read big-endian words */
#define PAGE_SIZE_OFFSET 16

/* In these two, numbers are big-endian. */
typedef struct header {
    uint32_t magic, version, page_size, sequence, salt[2], checksum[2];
} header;

typedef struct frame {
    uint32_t page_number, ends_commit, salt[2], checksum[2];
    uint32_t page[];
} frame;

/* The start of the `-shm`, in the machine's own order. */
typedef struct index_header {
    uint32_t version, unused[3], frame_count, more_unused[3], salt[2], checksum[2];
} index_header;

typedef struct index_start {
    index_header copies[2];
    uint32_t checkpointed_count;
} index_start;

typedef struct findings {
    bool has_header;
    header head;
    uint32_t committed_count; /* of the frames that SQLite will take */
    bool goes_on;             /* after a commit that it will not take */
} findings;

static void add_up(const header *head, const void *bytes, size_t size, uint32_t sums[2])
{
    bool is_big = GUINT32_FROM_BE(head->magic) & 1;
    const uint32_t *words = bytes;
    for (size_t i = 0; i < size / sizeof *words; i++)
        sums[i % 2] +=
            (is_big ? GUINT32_FROM_BE(words[i]) : GUINT32_FROM_LE(words[i])) + sums[1 - i % 2];
}

static bool is_sum(const uint32_t sums[2], const uint32_t stored[2])
{
    return sums[0] == GUINT32_FROM_BE(stored[0]) && sums[1] == GUINT32_FROM_BE(stored[1]);
}

static void read_frames(int log, size_t page_size, findings *found)
{
    header *head = &found->head;
    size_t size = sizeof(frame) + page_size;
    frame *next = g_malloc(size);
    uint32_t before[2] = {head->checksum[0], head->checksum[1]};
    bool is_sound = found->has_header;
    bool follows_lost_commit = false;
    for (uint32_t count = 1; !found->goes_on && read(log, next, size) == (ssize_t)size; count++) {
        if (count == 1 && !found->has_header)
            memcpy(head->salt, next->salt, sizeof head->salt);
        uint32_t sums[2] = {GUINT32_FROM_BE(before[0]), GUINT32_FROM_BE(before[1])};
        add_up(head, next, offsetof(frame, salt), sums);
        add_up(head, next->page, page_size, sums);
        bool belongs = memcmp(next->salt, head->salt, sizeof head->salt) == 0;
        bool follows = belongs && is_sum(sums, next->checksum);
        is_sound &= follows;
        if (is_sound && next->ends_commit)
            found->committed_count = count;
        found->goes_on = follows && follows_lost_commit;
        follows_lost_commit = !is_sound && belongs && next->ends_commit;
        memcpy(before, next->checksum, sizeof before);
    }
    g_free(next);
}

static findings read_log(const char *path, size_t page_size)
{
    findings found = {0};
    int log = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (log < 0)
        return found;
    if (read(log, &found.head, sizeof found.head) == sizeof found.head) {
        uint32_t sums[2] = {0};
        add_up(&found.head, &found.head, offsetof(header, checksum), sums);
        found.has_header =
            (GUINT32_FROM_BE(found.head.magic) & ~1U) == MAGIC && is_sum(sums, found.head.checksum);
        if (!found.has_header)
            found.head.magic = GUINT32_TO_BE(MAGIC + (G_BYTE_ORDER == G_BIG_ENDIAN));
        read_frames(log, page_size, &found);
    }
    close(log);
    return found;
}

static bool index_counts_more(const char *path, const findings *found)
{
    index_start start;
    int index = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (index < 0)
        return false;
    bool is_whole = read(index, &start, sizeof start) == sizeof start &&
                    memcmp(&start.copies[0], &start.copies[1], sizeof *start.copies) == 0;
    close(index);
    if (!is_whole)
        return false;
    if (!found->has_header)
        return start.copies->frame_count > start.checkpointed_count;
    return memcmp(start.copies->salt, found->head.salt, sizeof found->head.salt) == 0 &&
           start.copies->frame_count > found->committed_count;
}

bool rn_wal_has_lost_commits(const char *path, int descriptor)
{
    uint16_t stored;
    if (pread(descriptor, &stored, sizeof stored, PAGE_SIZE_OFFSET) != sizeof stored)
        return false;
    size_t page_size = GUINT16_FROM_BE(stored) == 1 ? 65536 : GUINT16_FROM_BE(stored);
    g_autofree char *real_path = realpath(path, NULL);
    g_autofree char *log_path = g_strconcat(real_path ? real_path : path, "-wal", NULL);
    g_autofree char *index_path = g_strconcat(real_path ? real_path : path, "-shm", NULL);
    findings found = read_log(log_path, page_size);
    return found.goes_on || index_counts_more(index_path, &found);
}
