/* The subcommands. Each gets its own name as argv[0] and returns the exit code. */
#ifndef RATION_TOOLS_CLI_COMMANDS_H
#define RATION_TOOLS_CLI_COMMANDS_H

enum {
    EXIT_YES = 0,  /* allowed, passed or done */
    EXIT_NO = 1,   /* denied, not healthy, or an expectation failed */
    EXIT_USAGE = 2 /* a usage or input error */
};

int serve_command(int argc, char **argv);
int check_command(int argc, char **argv);
int settle_command(int argc, char **argv);
int renew_command(int argc, char **argv);
int release_command(int argc, char **argv);
int pause_command(int argc, char **argv);
int health_command(int argc, char **argv);
int explain_command(int argc, char **argv);
int override_command(int argc, char **argv);
int table_command(int argc, char **argv);
int usage_command(int argc, char **argv);
int export_command(int argc, char **argv);
int import_command(int argc, char **argv);
int lint_command(int argc, char **argv);
int test_command(int argc, char **argv);
int docs_command(int argc, char **argv);
int replay_command(int argc, char **argv);
int pace_command(int argc, char **argv);

#endif
