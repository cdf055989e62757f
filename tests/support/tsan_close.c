/* libuv closes descriptors by a bare system call, which ThreadSanitizer does not see. It would then
 * take the next descriptor of that number for the old one. Linked only into such a build. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

static long (*real_syscall)(long, ...);

__attribute__((constructor)) static void find_real_syscall(void)
{
    *(void **)&real_syscall = dlsym(RTLD_NEXT, "syscall");
}

__attribute__((visibility("default"))) long syscall(long number, ...)
{
    long words[6];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_close)
        return close((int)words[0]);
    if (!real_syscall) /* a library's constructor has come first */
        find_real_syscall();
    return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
