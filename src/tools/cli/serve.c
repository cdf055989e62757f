#include "server/cpus.h"
#include "server/envoy/config.h"
#include "server/events/webhook.h"
#include "server/log.h"
#include "server/server.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/cli/secret.h"
#include "util/quantity/quantity.h"
#include "util/text/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_THREADS 1024
#define MAX_DENIAL_LINES 1000
#define MAX_NODES 100000

/* Envoy waits 20 ms, and a fallback's answer must reach it by then. */
#define GRPC_REDIS_TIMEOUT_US 15000

typedef struct serve_flags {
    const char *limit;
    const char *threads;
    const char *memory;
    const char *redis_timeout;
    const char *nodes;
    const char *token_path;
    const char *admin_token_path;
    const char *webhook_secret_path;
    const char *log_format;
    const char *log_denials;
} serve_flags;

/* These report a mistake and return EXIT_USAGE, or else return EXIT_YES. */

static int read_numbers(const cli_syntax *syntax, const serve_flags *flags, server_options *options)
{
    size_t cpus = cpus_available();
    options->thread_count = MIN(cpus, MAX_THREADS);
    bool are_read =
        (!flags->threads || options_read_number(syntax, "threads", flags->threads, 1, MAX_THREADS,
                                                "a number from 1 to " G_STRINGIFY(MAX_THREADS),
                                                &options->thread_count)) &&
        (!flags->nodes ||
         options_read_number(syntax, "nodes", flags->nodes, 1, MAX_NODES,
                             "a number from 1 to " G_STRINGIFY(MAX_NODES), &options->node_count)) &&
        options_read_number(syntax, "log-denials", flags->log_denials, 0, MAX_DENIAL_LINES,
                            "a number from 0 to " G_STRINGIFY(MAX_DENIAL_LINES),
                            &options->denial_lines) &&
        options_read_memory(syntax, flags->memory, &options->engine.memory_bytes);
    return are_read ? EXIT_YES : EXIT_USAGE;
}

static int read_redis_timeout(const cli_syntax *syntax, const char *text, server_options *options)
{
    int64_t *timeout_us = &options->engine.redis_timeout_us;
    if (options->addresses[LISTENER_GRPC])
        *timeout_us = GRPC_REDIS_TIMEOUT_US;
    g_autofree char *mistake = text ? rn_parse_duration(ration_text_of(text), timeout_us) : NULL;
    if (text && (mistake || *timeout_us == 0))
        return options_error(syntax, "--redis-timeout is %s; give a time from 1ms to 60s",
                             rn_quote(ration_text_of(text)).text);
    return EXIT_YES;
}

static int read_log_format(const cli_syntax *syntax, const serve_flags *flags)
{
    bool is_json = strcmp(flags->log_format, "json") == 0;
    if (!is_json && strcmp(flags->log_format, "text") != 0)
        return options_error(syntax, "--log-format is %s; give text or json",
                             rn_quote(ration_text_of(flags->log_format)).text);
    log_set_format(is_json ? LOG_JSON : LOG_TEXT);
    return EXIT_YES;
}

static int read_listeners(const cli_syntax *syntax, server_options *options)
{
    if (!options->tls_cert_path != !options->tls_key_path)
        return options_error(syntax, "give both --tls-cert and --tls-key, or neither");
    bool listens = false;
    for (const char **address = options->addresses; address < options->addresses + LISTENER_COUNT;
         address++) {
        if (strcmp(*address, "off") == 0)
            *address = NULL;
        listens |= *address && address != &options->addresses[LISTENER_ADMIN];
    }
    return listens ? EXIT_YES
                   : options_error(syntax, "with --http off there is no listener; give an address");
}

static int read_webhook(const cli_syntax *syntax, const serve_flags *flags, server_options *options)
{
    if (!secret_read(syntax, "webhook-secret", flags->webhook_secret_path,
                     &options->webhook_secret))
        return EXIT_USAGE;
    if (!options->webhook_url)
        return options->webhook_secret
                   ? options_error(syntax, "a webhook secret needs --webhook, with the URL")
                   : EXIT_YES;
    const char *form = webhook_check_url(options->webhook_url);
    if (form)
        return options_error(syntax, "--webhook must be %s", form);
    form = options->webhook_secret ? webhook_check_secret(options->webhook_secret) : NULL;
    return form ? options_error(syntax, "the webhook secret must be %s", form) : EXIT_YES;
}

static int read_policy(const cli_syntax *syntax, const char *path, const char *limit,
                       ration_policy **policy)
{
    if (path && limit)
        return options_error(syntax, "give a policy file or --limit, not both; RATION_POLICY and "
                                     "RATION_LIMIT count too");
    char *errors = NULL;
    ration_status status = path ? ration_policy_load(path, policy, &errors)
                                : ration_policy_from_limit(limit, policy, &errors);
    if (status == RATION_OK)
        return EXIT_YES;
    const char *cause = errors ? g_strchomp(errors) : ration_status_text(status);
    if (path)
        fprintf(stderr, "%s\n", cause);
    else
        options_error(syntax, "--limit: %s", cause);
    free(errors);
    return EXIT_USAGE;
}

/* The server loads the folder itself. This shows its mistakes before anything has started. */
static int check_envoy_config(const char *folder)
{
    g_autofree char *errors = NULL;
    envoy_config *config = envoy_config_load(folder, NULL, &errors);
    if (!config) {
        fputs(errors, stderr);
        return EXIT_USAGE;
    }
    envoy_config_release(config);
    return EXIT_YES;
}

static int read_limits(const cli_syntax *syntax, const char *limit, server_options *options,
                       ration_policy **policy)
{
    static const char no_rules[] = "rules: []";
    const char *folder = options->envoy_config_path;
    options->has_policy = options->policy_path || limit;
    if (!options->has_policy && !folder)
        return options_error(syntax, "give a policy file, or one limit such as --limit 100/min");
    int code = folder ? check_envoy_config(folder) : EXIT_YES;
    if (!options->has_policy)
        ration_policy_parse(no_rules, strlen(no_rules), NULL, policy, NULL);
    else if (read_policy(syntax, options->policy_path, limit, policy) != EXIT_YES)
        code = EXIT_USAGE;
    if (code != EXIT_YES)
        g_clear_pointer(policy, ration_policy_free);
    return code;
}

static const char *policy_path(const cli_line *line)
{
    const char *path = line->argument_count ? line->arguments[0] : g_getenv("RATION_POLICY");
    return line->argument_count || (path && *path) ? path : NULL;
}

static int serve(const cli_syntax *syntax, const serve_flags *flags, server_options *options)
{
    ration_policy *policy = NULL;
    if (read_listeners(syntax, options) != EXIT_YES ||
        !secret_read(syntax, "token", flags->token_path, &options->token) ||
        !secret_read(syntax, "admin-token", flags->admin_token_path, &options->admin_token) ||
        read_webhook(syntax, flags, options) != EXIT_YES ||
        read_log_format(syntax, flags) != EXIT_YES ||
        read_redis_timeout(syntax, flags->redis_timeout, options) != EXIT_YES ||
        read_numbers(syntax, flags, options) != EXIT_YES ||
        read_limits(syntax, flags->limit, options, &policy) != EXIT_YES)
        return EXIT_USAGE;
    g_autofree char *error = NULL;
    if (server_run(policy, options, &error))
        return EXIT_YES;
    fprintf(stderr, "ration serve: %s\n", error);
    return EXIT_USAGE;
}

/* Before the flags are parsed, which moves them. */
static char **whole_command(char **argv, int argc)
{
    char **command = g_new0(char *, (size_t)argc + 2);
    command[0] = program_invocation_name;
    memcpy(command + 1, argv, (size_t)argc * sizeof *argv);
    return command;
}

int serve_command(int argc, char **argv)
{
    serve_flags given = {.memory = "256MiB", .log_format = "text", .log_denials = "10"};
    server_options options = {.addresses = {[LISTENER_HTTP] = "127.0.0.1:7429",
                                            [LISTENER_ADMIN] = "127.0.0.1:7430",
                                            [LISTENER_RESP] = "off",
                                            [LISTENER_GRPC] = "off"},
                              .engine.redis_prefix = RATION_DEFAULT_REDIS_PREFIX};
    const cli_flag flags[] = {
        {"limit", "One limit for each \"key\", or else each \"ip\"", .value = &given.limit,
         .value_name = "LIMIT", .in_environment = true},
        {"shadow", "Count and report, but never deny or delay", .on = &options.engine.shadow,
         .in_environment = true},
        {"http", "HOST:PORT, unix:PATH or off", .value = &options.addresses[LISTENER_HTTP],
         .value_name = "ADDR", .in_environment = true},
        {"admin", "The same, for the dashboard and metrics",
         .value = &options.addresses[LISTENER_ADMIN], .value_name = "ADDR", .in_environment = true},
        {"resp", "The same, for the Redis protocol", .value = &options.addresses[LISTENER_RESP],
         .value_name = "ADDR", .in_environment = true},
        {"grpc", "The same, for Envoy's rate limit service",
         .value = &options.addresses[LISTENER_GRPC], .value_name = "ADDR", .in_environment = true},
        {"envoy-config", "A config folder of envoyproxy/ratelimit",
         .value = &options.envoy_config_path, .value_name = "DIR", .in_environment = true},
        {"token", "A secret that every decision needs", .value = &options.token,
         .value_name = "TOKEN", .in_environment = true},
        {"token-file", "The same, from a file", .value = &given.token_path, .value_name = "FILE",
         .in_environment = true},
        {"admin-token", "A secret for the admin listener", .value = &options.admin_token,
         .value_name = "TOKEN", .in_environment = true},
        {"admin-token-file", "The same, from a file", .value = &given.admin_token_path,
         .value_name = "FILE", .in_environment = true},
        {"tls-cert", "A PEM certificate chain, to turn on TLS", .value = &options.tls_cert_path,
         .value_name = "FILE", .in_environment = true},
        {"tls-key", "Its PEM key", .value = &options.tls_key_path, .value_name = "FILE",
         .in_environment = true},
        {"state", "Keep use and overrides in this file, across restarts and crashes",
         .value = &options.engine.state_path, .value_name = "FILE", .in_environment = true},
        {"redis", "Share limits through this Redis", .value = &options.engine.redis_url,
         .value_name = "URL", .in_environment = true},
        {"redis-prefix", "The start of every key in Redis", .value = &options.engine.redis_prefix,
         .value_name = "TEXT", .in_environment = true},
        {"redis-timeout", "Then on_store_error decides (default: 50ms; 15ms with --grpc)",
         .value = &given.redis_timeout, .value_name = "TIME", .in_environment = true},
        {"nodes", "How many nodes to assume until Redis first answers", .value = &given.nodes,
         .value_name = "N", .in_environment = true},
        {"webhook", "Post the events of notify_at here", .value = &options.webhook_url,
         .value_name = "URL", .in_environment = true},
        {"webhook-secret", "Sign them with this, by Standard Webhooks",
         .value = &options.webhook_secret, .value_name = "TEXT", .in_environment = true},
        {"webhook-secret-file", "The same, from a file", .value = &given.webhook_secret_path,
         .value_name = "FILE", .in_environment = true},
        {"threads", "Serving threads (default: the cores, or the CPU quota)",
         .value = &given.threads, .value_name = "N", .in_environment = true},
        {"memory", "The most memory for counters", .value = &given.memory, .value_name = "SIZE",
         .in_environment = true},
        {"legacy-headers", "Also send X-RateLimit-Limit, -Remaining and -Reset",
         .on = &options.legacy_headers, .in_environment = true},
        {"no-upgrade", "Refuse SIGUSR2, where a new process would not be followed",
         .on = &options.refuses_upgrade, .in_environment = true},
        {"log-format", "text or json", .value = &given.log_format, .value_name = "FORMAT",
         .in_environment = true},
        {"log-denials", "The most denial lines in a second", .value = &given.log_denials,
         .value_name = "N", .in_environment = true},
        {0},
    };
    const cli_syntax syntax = {
        .name = "serve",
        .arguments = "[POLICY]",
        .about =
            "Answers rate limit decisions, by a policy file (or RATION_POLICY) or by --limit,\n"
            "and by --envoy-config.\n"
            "SIGHUP reads the files again; SIGTERM and SIGINT stop cleanly.\n"
            "SIGUSR2 starts the program anew, and hands over to it without a gap.",
        .example = "ration serve --limit 100/min",
        .flags = flags,
    };
    g_autofree char **command = whole_command(argv, argc);
    options.command = command;
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    if (line.argument_count > 1)
        return options_error(&syntax, "give one policy file, not %zu", line.argument_count);
    options.policy_path = policy_path(&line);
    return serve(&syntax, &given, &options);
}
