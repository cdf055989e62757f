/* Several engines on one real Redis, under faults that a seed picks.
 *
 *   simulation_test [COUNT [FIRST_SEED]]
 *
 * It prints the first history that breaks a promise, and the last line of each other that does. A
 * lone history is always printed. Without a count it runs the cases, and then the first seeds, of
 * which a busy machine leaves out those that it has no time for. */
#include "simulation/cases.h"
#include "simulation/history.h"
#include "simulation/machine.h"
#include "simulation/story.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define LEAST_COUNT 50
#else
#define LEAST_COUNT 300
#endif

enum {
    USUAL_COUNT = 300,
    USUAL_SECONDS = 20,
    MOST_FAILURES = 20,
    PROGRESS_COUNT = 5000
};

static const uint64_t once_broken[] = {105525, 107920, 109586, 113097, 113371,
                                       202164, 204836, 205103, 210115, 314467};

/* The C library's clock is the simulation's. */
static time_t real_seconds(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static void tell_crash(int signal_number)
{
    const GString *text = story_text(); // NOLINT(bugprone-signal-handler,cert-sig30-c): a getter
    if (text && write(STDOUT_FILENO, text->str, text->len) < 0)
        _exit(1);
    signal(signal_number, SIG_DFL);
}

static history_counts counts;
static unsigned failure_count;

static void run(const history_plan *plan, bool is_told)
{
    history_run(plan, &counts);
    const char *text = story_text()->str;
    if (is_told || (story_has_failed() && failure_count == 0))
        fputs(text, stdout);
    if (story_has_failed())
        printf("%s: %s", plan->name, strstr(text, "BROKEN"));
    failure_count += story_has_failed();
}

static void tell_counts(uint64_t count)
{
    printf("%" PRIu64 " histories, %u broken: %" PRIu64 " requests, %" PRIu64
           " answers without Redis, %" PRIu64 " blocked, %" PRIu64 " lost replies, %" PRIu64
           " losses of data, %" PRIu64 " restarts of a node\n",
           count, failure_count, counts.requests, counts.fell_back, counts.blocked,
           counts.lost_replies, counts.losses, counts.deaths);
}

int main(int argument_count, char **arguments)
{
    guint64 numbers[] = {USUAL_COUNT, 1};
    for (int i = 1; i < argument_count; i++) {
        if (i > 2 ||
            !g_ascii_string_to_unsigned(arguments[i], 10, 1, INT64_MAX, &numbers[i - 1], NULL)) {
            fprintf(stderr, "usage: %s [COUNT [FIRST_SEED]]\n", arguments[0]);
            return 2;
        }
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGABRT, tell_crash);
    signal(SIGTRAP, tell_crash);
    machine_start(proxy_serve);
    proxy_start(history_note_call);

    static history_plan plan;
    bool is_usual = argument_count == 1;
    time_t start = real_seconds();
    uint64_t done = 0;
    for (; is_usual && cases_make(&plan, (unsigned)done); done++)
        run(&plan, false);
    for (size_t i = 0; is_usual && i < G_N_ELEMENTS(once_broken); i++, done++) {
        plan_make(&plan, once_broken[i]);
        run(&plan, false);
    }
    for (uint64_t i = 0; i < numbers[0] && failure_count < MOST_FAILURES; i++) {
        if (is_usual && done >= LEAST_COUNT && real_seconds() - start >= USUAL_SECONDS)
            break;
        if (done && done % PROGRESS_COUNT == 0)
            tell_counts(done);
        plan_make(&plan, numbers[1] + i);
        run(&plan, numbers[0] == 1);
        done++;
    }
    tell_counts(done);
    proxy_stop();
    machine_stop();
    return failure_count > 0;
}
