#include "simulation/machine.h"

#include "script/rig.h"
#include "support/random.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uv.h>

#define STRIDE_US (100 * MS_US) /* by which a timer may be late in a long wait, for speed */
#define NO_DEADLINE INT64_MAX
#define LONGEST_WAIT_US (600 * SECOND_US)

enum {
    MOST_THREADS = 32
};

typedef struct condition {
    bool (*holds)(void *context);
    void *context;
    int64_t deadline_us;
} condition;

typedef struct thread {
    bool is_used, has_ended;
    pthread_t id;
    void *(*run)(void *context);
    void *context;
    sem_t turn;
    condition awaited;
    uv_loop_t *loop; /* which the main thread turns for it */
} thread;

static struct {
    _Atomic int64_t *now_us;
    bool (*serve)(void);
    thread threads[MOST_THREADS];
    sem_t main_turn;
    uint64_t signal_count, seed;
} machine;

static _Thread_local thread *this_thread; /* NULL on the main one */

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
#define WRAPS(name) __typeof__(name) __real_##name, __wrap_##name
WRAPS(open);
WRAPS(pthread_cond_broadcast);
WRAPS(pthread_cond_clockwait);
WRAPS(pthread_cond_signal);
WRAPS(pthread_cond_wait);
WRAPS(pthread_create);
WRAPS(pthread_join);
WRAPS(pthread_mutex_lock);
WRAPS(sem_timedwait);
WRAPS(sem_wait);
WRAPS(uv_run);
void __wrap_randombytes_buf(void *bytes, size_t size);

int64_t machine_now_us(void)
{
    return machine.now_us ? *machine.now_us : 0;
}

/* ---- Taking turns ---- */

static void await_turn(sem_t *turn)
{
    while (__real_sem_wait(turn) != 0)
        continue;
}

static bool holds(const condition *awaited)
{
    return awaited->holds && awaited->holds(awaited->context);
}

static bool is_running(const thread *each)
{
    return each->is_used && !each->has_ended;
}

static bool run_threads(void)
{
    bool has_run = false;
    for (thread *each = machine.threads; each < machine.threads + MOST_THREADS; each++) {
        if (is_running(each) &&
            (holds(&each->awaited) || each->awaited.deadline_us <= machine_now_us())) {
            sem_post(&each->turn);
            await_turn(&machine.main_turn);
            has_run = true;
        }
    }
    return has_run;
}

/* Turns those that have work of their own, or else those that have input. */
static bool turn_loops(void)
{
    uv_loop_t *loops[MOST_THREADS];
    struct pollfd inputs[MOST_THREADS];
    nfds_t count = 0;
    bool has_work = false;
    for (const thread *each = machine.threads; each < machine.threads + MOST_THREADS; each++) {
        if (!is_running(each) || !each->loop)
            continue;
        uv_update_time(each->loop);
        bool is_due = uv_backend_timeout(each->loop) == 0;
        has_work |= is_due;
        loops[count] = each->loop;
        inputs[count++] = (struct pollfd){uv_backend_fd(each->loop), POLLIN, is_due};
    }
    if (!has_work && poll(inputs, count, 0) <= 0)
        return false;
    for (nfds_t i = 0; i < count; i++) {
        if (inputs[i].revents)
            __real_uv_run(loops[i], UV_RUN_NOWAIT);
    }
    return true;
}

static int64_t next_event_us(int64_t next_us)
{
    for (const thread *each = machine.threads; each < machine.threads + MOST_THREADS; each++) {
        if (!is_running(each))
            continue;
        int wait_ms = each->loop ? uv_backend_timeout(each->loop) : -1;
        next_us = MIN(next_us, wait_ms < 0 ? each->awaited.deadline_us
                                           : (machine_now_us() / MS_US + wait_ms) * MS_US);
    }
    return next_us;
}

/* The caller goes on as soon as it can, so it hears its answer before Redis hears anything more. */
static bool run_until(condition awaited)
{
    int64_t stuck_us = machine_now_us() + LONGEST_WAIT_US;
    for (;;) {
        bool has_run = run_threads() || turn_loops();
        if (holds(&awaited))
            return true;
        if (has_run || machine.serve())
            continue;
        if (machine_now_us() >= awaited.deadline_us)
            return false;
        bool strides = !awaited.holds && awaited.deadline_us - machine_now_us() > 2 * STRIDE_US;
        *machine.now_us =
            MAX(next_event_us(awaited.deadline_us), machine_now_us() + (strides ? STRIDE_US : 0));
        if (machine_now_us() > stuck_us)
            g_error("a call of the engine does not return");
    }
}

/* False at the deadline. */
static bool await(bool (*test)(void *context), void *context, int64_t deadline_us)
{
    condition awaited = {test, context, deadline_us};
    if (holds(&awaited))
        return true;
    if (!this_thread)
        return run_until(awaited);
    this_thread->awaited = awaited;
    sem_post(&machine.main_turn);
    await_turn(&this_thread->turn);
    return holds(&awaited);
}

void machine_run_for(int64_t length_us)
{
    await(NULL, NULL, machine_now_us() + length_us);
}

/* ---- In place of the system's calls ---- */

/* Not a wrapper, as libuv and GLib must get it too. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int clock_gettime(clockid_t id G_GNUC_UNUSED,
                                                         struct timespec *time)
{
    *time = (struct timespec){machine_now_us() / SECOND_US, machine_now_us() % SECOND_US * 1000};
    return 0;
}

/* An engine that could read the kernel's clock source would count the processor's cycles. */
int __wrap_open(const char *path, int flags, ...)
{
    errno = ENOENT;
    return strstr(path, "clocksource") ? -1 : __real_open(path, flags, 0600);
}

void __wrap_randombytes_buf(void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)random_up_to(&machine.seed, UINT8_MAX);
}

static void *run_thread(void *context)
{
    this_thread = context;
    await_turn(&this_thread->turn);
    void *result = this_thread->run(this_thread->context);
    this_thread->has_ended = true;
    sem_post(&machine.main_turn);
    return result;
}

int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *context)
{
    thread *added = machine.threads;
    while (added->is_used)
        g_assert_true(++added < machine.threads + MOST_THREADS);
    *added = (thread){.is_used = true, .run = run, .context = context};
    sem_init(&added->turn, 0, 0);
    g_assert_true(__real_pthread_create(id, attributes, run_thread, added) == 0);
    added->id = *id;
    return 0;
}

static bool has_ended(void *awaited)
{
    return ((thread *)awaited)->has_ended;
}

int __wrap_pthread_join(pthread_t id, void **result)
{
    thread *joined = machine.threads;
    while (!joined->is_used || !pthread_equal(joined->id, id))
        joined++;
    await(has_ended, joined, NO_DEADLINE);
    joined->is_used = false;
    return __real_pthread_join(id, result);
}

static bool is_over(void *loop)
{
    return !uv_loop_alive(loop);
}

int __wrap_uv_run(uv_loop_t *loop, uv_run_mode mode)
{
    g_assert_true(this_thread && mode == UV_RUN_DEFAULT);
    this_thread->loop = loop;
    await(is_over, loop, NO_DEADLINE);
    this_thread->loop = NULL;
    return 0;
}

static const struct timespec never = {.tv_sec = NO_DEADLINE / SECOND_US};

static int64_t us_of(const struct timespec *time)
{
    return time->tv_sec * SECOND_US + (time->tv_nsec + 999) / 1000;
}

static bool is_posted(void *semaphore)
{
    int value;
    return sem_getvalue(semaphore, &value) == 0 && value > 0;
}

int __wrap_sem_timedwait(sem_t *semaphore, const struct timespec *until)
{
    if (await(is_posted, semaphore, us_of(until)))
        return __real_sem_wait(semaphore);
    errno = ETIMEDOUT;
    return -1;
}

int __wrap_sem_wait(sem_t *semaphore)
{
    return __wrap_sem_timedwait(semaphore, &never);
}

static bool is_free(void *mutex)
{
    return pthread_mutex_trylock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0;
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    await(is_free, mutex, NO_DEADLINE);
    return __real_pthread_mutex_lock(mutex);
}

/* A signal wakes the waiters of every condition variable, as they must allow for. */
int __wrap_pthread_cond_broadcast(pthread_cond_t *variable G_GNUC_UNUSED)
{
    machine.signal_count++;
    return 0;
}

int __wrap_pthread_cond_signal(pthread_cond_t *variable)
{
    return __wrap_pthread_cond_broadcast(variable);
}

static bool was_signalled(void *signal_count)
{
    return *(uint64_t *)signal_count != machine.signal_count;
}

int __wrap_pthread_cond_clockwait(pthread_cond_t *variable G_GNUC_UNUSED, pthread_mutex_t *mutex,
                                  clockid_t id G_GNUC_UNUSED, const struct timespec *until)
{
    uint64_t signal_count = machine.signal_count;
    pthread_mutex_unlock(mutex);
    bool is_signalled = await(was_signalled, &signal_count, us_of(until));
    __wrap_pthread_mutex_lock(mutex);
    return is_signalled ? 0 : ETIMEDOUT;
}

int __wrap_pthread_cond_wait(pthread_cond_t *variable, pthread_mutex_t *mutex)
{
    return __wrap_pthread_cond_clockwait(variable, mutex, CLOCK_MONOTONIC, &never);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

/* ---- Life ---- */

void machine_start(bool (*serve)(void))
{
    g_autofree char *path = NULL;
    int file = g_file_open_tmp("ration-clock-XXXXXX", &path, NULL);
    g_assert_true(file >= 0 && ftruncate(file, sizeof *machine.now_us) == 0);
    machine.now_us =
        mmap(NULL, sizeof *machine.now_us, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    *machine.now_us = DAY_US;
    machine.serve = serve;
    sem_init(&machine.main_turn, 0, 0);

    /* Only one of the threads and Redis runs at a time, and they hand over fastest on one core. */
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);

    mallopt(M_MMAP_THRESHOLD,
            1 << 20); /* or each new engine would clear its empty tables by hand */

    g_setenv("RATION_CLOCK_FILE", path, true);
    g_setenv("LD_PRELOAD", REDIS_CLOCK, true);
    rig_start(NULL);
    g_unsetenv("LD_PRELOAD");
    if (rig_now_us() != DAY_US)
        g_error("this redis-server does not read the time through gettimeofday");
    unlink(path);
    rig_command("CONFIG SET jemalloc-bg-thread no"); /* which would wait for times long past */
}

void machine_stop(void)
{
    rig_stop(NULL);
}

void machine_reset(int64_t now_us, uint64_t seed)
{
    *machine.now_us = now_us;
    machine.seed = seed;
    g_random_set_seed((guint32)seed);
}
