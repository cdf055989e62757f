#include "tools/cli/commands.h"

#include <errno.h>
#include <glib.h>
#include <ration/ration.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} command;

static const command commands[] = {
    {"serve", "Answer rate limit decisions for services and proxies", serve_command},
    {"check", "Ask a server whether a request may go ahead", check_command},
    {"settle", "Replace a check's estimate with the true cost", settle_command},
    {"renew", "Keep a check's ticket good for longer", renew_command},
    {"release", "Free the slots that a check took", release_command},
    {"pause", "Deny a key for a while, as a vendor's Retry-After asks", pause_command},
    {"health", "Ask a server whether it is ready for requests", health_command},
    {"explain", "Show which rules limit a request, why, and until when", explain_command},
    {"override", "Raise, lower, exempt or ban one key for a time", override_command},
    {"table", "Set, list or import the rows that a policy looks up", table_command},
    {"usage", "Show what each key has used, to bill from", usage_command},
    {"export", "Write out tables, overrides and usage, for another deployment", export_command},
    {"import", "Read such an export into a server", import_command},
    {"lint", "Check policies, and show the most that each rule can admit", lint_command},
    {"test", "Run scenario files against a policy on a virtual clock", test_command},
    {"docs", "Print a policy's limits as Markdown, for an API's docs", docs_command},
    {"replay", "Show what a policy would have done to an access log", replay_command},
    {"pace", "Copy lines or bytes through a pipeline at a limit", pace_command},
};

static void print_help(FILE *out)
{
    fputs("Usage: ration COMMAND [FLAGS] [ARGUMENTS]\n\n"
          "Ration decides whether a request may go ahead now, later or never.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
    fputs("\nFlags:\n"
          "  --help     Show this help; \"ration help COMMAND\" shows a command's\n"
          "  --version  Show the version\n\n"
          "Exit codes:\n"
          "  0  Allowed, passed or done\n"
          "  1  Denied, not healthy, or an expectation failed\n"
          "  2  A mistake in the command line or a file, or another error\n\n"
          "Example:\n"
          "  ration serve --limit 100/min\n",
          out);
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
    }
    g_autofree char *escaped = g_strescape(argv[0], NULL);
    fprintf(stderr, "ration: unknown command \"%s\"; use one of", escaped);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stderr, "%s %s", i ? "," : "", commands[i].name);
    fputs("\nSee \"ration --help\".\n", stderr);
    return EXIT_USAGE;
}

static bool asks_for_help(const char *argument)
{
    return g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argument);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("ration %s\n", ration_version());
        return EXIT_YES;
    }
    if (!asks_for_help(argv[1]))
        return run_command(argc - 1, argv + 1);
    if (argc > 2 && !asks_for_help(argv[2]))
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    print_help(stdout);
    return EXIT_YES;
}

static void end_on_signal(int number)
{
    _exit(128 + number);
}

/* The kernel drops signals that process 1 has no handler for, so a command in a container would
 * ignore Ctrl-C, as would a server that is still reading its policy. */
static void let_signals_end_process_1(void)
{
    if (getpid() != 1)
        return;
    signal(SIGINT, end_on_signal);
    signal(SIGTERM, end_on_signal);
}

int main(int argc, char **argv)
{
    let_signals_end_process_1();
    int exit_code = run(argc, argv);
    errno = EIO; /* stands if the write that failed was an earlier one */
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "ration: cannot write to standard output: %s\n", strerror(errno));
        return EXIT_USAGE;
    }
    return exit_code;
}
