#include "tools/pace/streams.h"

#include "util/text/append.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The meter is redrawn between naps. And the kernel lets a poll run over by a share of its time. */
#define LONGEST_NAP_US 250000

#define CANNOT_READ "cannot read standard input"
#define CANNOT_WRITE "cannot write to standard output"

static int64_t now_us(pace_world *world)
{
    (void)world;
    return g_get_monotonic_time();
}

static void say(pace_world *world, const char *line)
{
    pace_streams *self = (pace_streams *)world;
    g_autoptr(GString) escaped = g_string_new(NULL);
    text_append_printable(escaped, line);
    pace_meter_erase(&self->meter);
    fprintf(stderr, "ration pace: %s\n", escaped->str);
}

static bool fail(pace_streams *self, const char *what)
{
    g_autofree char *line = g_strdup_printf("%s: %s", what, strerror(errno));
    say(&self->world, line);
    self->has_failed = true;
    return false;
}

static bool may_draw(const pace_streams *self)
{
    return self->shows_meter && !self->is_mid_line && !self->is_cut_off && !self->has_failed;
}

/* Waits for POLLIN on the input, POLLOUT on the output, or with neither only for the time. In each
 * case it notices when the output's reader goes away. */
static bool await(pace_streams *self, short event, int64_t deadline_us)
{
    struct pollfd files[] = {{.fd = STDOUT_FILENO, .events = (short)(event & POLLOUT)},
                             {.fd = event == POLLIN ? STDIN_FILENO : -1, .events = POLLIN}};
    for (int64_t time_us; (time_us = g_get_monotonic_time()) < deadline_us;) {
        if (may_draw(self))
            pace_meter_tick(&self->meter, time_us);
        struct timespec nap = {.tv_nsec = MIN(deadline_us - time_us, LONGEST_NAP_US) * 1000};
        int ready = ppoll(files, G_N_ELEMENTS(files), &nap, NULL);
        if (ready < 0 && errno != EINTR)
            return fail(self, "cannot wait");
        if (ready > 0) {
            self->is_cut_off = files[0].revents & (POLLERR | POLLHUP);
            return !self->is_cut_off;
        }
    }
    return true;
}

static bool sleep_until(pace_world *world, int64_t time_us)
{
    return await((pace_streams *)world, 0, time_us);
}

static bool await_output(pace_world *world)
{
    return await((pace_streams *)world, POLLOUT, INT64_MAX);
}

/* Whoever shares a stream may have made it non-blocking. */
static bool is_worth_retrying(void)
{
    return errno == EINTR || errno == EAGAIN;
}

static size_t read_input(pace_world *world, char *data, size_t room)
{
    pace_streams *self = (pace_streams *)world;
    while (await(self, POLLIN, INT64_MAX)) {
        ssize_t size = read(STDIN_FILENO, data, room);
        if (size >= 0)
            return (size_t)size;
        if (!is_worth_retrying())
            return fail(self, CANNOT_READ);
    }
    return 0;
}

static bool write_all(pace_streams *self, const char *data, size_t size)
{
    for (const char *end = data + size; data < end;) {
        ssize_t written = write(STDOUT_FILENO, data, (size_t)(end - data));
        self->is_cut_off = written < 0 && errno == EPIPE;
        if (written >= 0)
            data += written;
        else if (!is_worth_retrying())
            return !self->is_cut_off && fail(self, CANNOT_WRITE);
        else if (!await_output(&self->world))
            return false;
    }
    return true;
}

static bool write_output(pace_world *world, const char *data, size_t size, uint64_t units)
{
    pace_streams *self = (pace_streams *)world;
    if (self->shares_terminal) {
        pace_meter_erase(&self->meter);
        self->is_mid_line = true;
    }
    if (!write_all(self, data, size))
        return false;
    self->is_mid_line = self->shares_terminal && data[size - 1] != '\n';
    pace_meter_count(&self->meter, size, units, g_get_monotonic_time());
    return true;
}

static uint64_t bytes_to_come(const struct stat *input)
{
    off_t offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    return S_ISREG(input->st_mode) && offset < input->st_size ? (uint64_t)(input->st_size - offset)
                                                              : 0;
}

bool pace_streams_open(pace_streams *streams, bool counts_bytes, bool is_quiet)
{
    *streams = (pace_streams){
        .world = {now_us, sleep_until, read_input, await_output, write_output, say},
        /* It would draw over what the user types. */
        .shows_meter = !is_quiet && isatty(STDERR_FILENO) && !isatty(STDIN_FILENO),
        .shares_terminal = isatty(STDOUT_FILENO),
    };
    struct stat input, output;
    if (fstat(STDIN_FILENO, &input) != 0)
        return fail(streams, CANNOT_READ);
    if (fstat(STDOUT_FILENO, &output) != 0)
        return fail(streams, CANNOT_WRITE);
    uint64_t total_bytes = bytes_to_come(&input);
    if (total_bytes && input.st_dev == output.st_dev && input.st_ino == output.st_ino) {
        say(&streams->world, "the input is also the output, and would grow without end");
        return false;
    }
    streams->meter = pace_meter_start(counts_bytes, total_bytes, g_get_monotonic_time());
    signal(SIGPIPE, SIG_IGN);
    return true;
}

bool pace_streams_finish(pace_streams *streams)
{
    if (may_draw(streams))
        pace_meter_finish(&streams->meter, g_get_monotonic_time());
    else
        pace_meter_erase(&streams->meter);
    return !streams->has_failed;
}
