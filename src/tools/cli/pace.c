#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/cli/pace_sources.h"
#include "tools/cli/secret.h"
#include "tools/pace/pump.h"
#include "tools/pace/redis_source.h"
#include "tools/pace/streams.h"
#include "util/quantity/quantity.h"

#define LONGEST_KEY 1024

typedef struct pace_flags {
    bool bytes, null, quiet;
    const char *burst, *key, *token_path, *redis_url, *redis_prefix;
    http_server server;
} pace_flags;

static bool refuse(const cli_syntax *syntax, const char *mistake)
{
    options_error(syntax, "%s", mistake);
    return false;
}

/* Takes over what a parser of quantity.h returned. */
static bool is_parsed(const cli_syntax *syntax, const char *what, char *problem)
{
    if (!problem)
        return true;
    options_error(syntax, "%s %s", what, problem);
    g_free(problem);
    return false;
}

/* Without --bytes, 10MB/s would be ten million lines a second. */
static bool is_size(const char *text)
{
    return text && g_regex_match_simple("^[^/]*[0-9] *([kmgtp]i?)?b\\b", text,
                                        G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool read_job(const cli_syntax *syntax, const pace_flags *flags, const char *limit,
                     pace_job *job)
{
    g_autofree char *form =
        g_strconcat("is not a limit; write a count and a period, like ",
                    flags->bytes ? "500kB/s or 5MiB/s" : "100/min or 5/15min", NULL);
    rn_rate rate;
    uint64_t burst = 1;
    if (!is_parsed(syntax, "the limit",
                   rn_parse_bucket_limit(ration_text_of(limit), form, &rate)) ||
        (flags->burst &&
         !is_parsed(syntax, "--burst", rn_parse_count(ration_text_of(flags->burst), &burst))))
        return false;
    if (rate.unlimited)
        return refuse(syntax, "\"unlimited\" is no pace; give a rate, like 10/s");
    if (!rate.count)
        return refuse(syntax, "a limit of 0 would let nothing through; give a rate, like 10/s");
    if (!burst)
        return refuse(syntax, "a --burst of 0 would let nothing through; give 1 or more");
    if (flags->bytes && flags->null)
        return refuse(syntax, "-z counts lines and --bytes counts bytes; give one");
    if (!flags->bytes && (is_size(limit) || is_size(flags->burst)))
        return refuse(syntax, "a size needs --bytes; to count lines, write a number, like 10k");
    *job = (pace_job){{rate.count, rate.period_us, burst}, flags->bytes, flags->null ? '\0' : '\n'};
    return true;
}

static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

/* The variables count only with --key, so that one set for another command shares nothing. */
static bool read_sharing(const cli_syntax *syntax, pace_flags *flags)
{
    bool has_place = flags->server.url || flags->redis_url;
    if (!flags->key)
        return !has_place ||
               refuse(syntax, "sharing needs --key, the name that all the workers give");
    if (!has_place) {
        flags->server.url = variable("RATION_SERVER");
        flags->redis_url = variable("RATION_REDIS");
    }
    if (!flags->server.url == !flags->redis_url)
        return refuse(syntax, "--key needs either --server or --redis, and not both");
    if (!*flags->key || strlen(flags->key) > LONGEST_KEY)
        return refuse(syntax, "--key must have 1 to " G_STRINGIFY(LONGEST_KEY) " bytes");
    if (flags->redis_url)
        return *flags->redis_url || refuse(syntax, "--redis is empty; give redis://HOST:PORT");
    return secret_read(syntax, "token", flags->token_path, &flags->server.token);
}

static pace_source *open_source(const pace_flags *flags, const pace_queue *queue, char **error)
{
    if (flags->redis_url)
        return pace_redis_source(flags->redis_url, flags->redis_prefix, queue, error);
    const char *url = flags->server.url;
    if (strstr(url, "://") && g_ascii_strncasecmp(url, "redis", strlen("redis")) == 0)
        return pace_resp_source(&flags->server, queue, error);
    return pace_http_source(&flags->server, flags->key);
}

static bool pump_shared(const cli_syntax *syntax, const pace_flags *flags, const pace_job *job,
                        pace_world *world)
{
    pace_queue queue = pace_queue_of(&job->limit, flags->key, job->counts_bytes);
    g_autofree char *error = NULL;
    pace_share share = {open_source(flags, &queue, &error), world, .limit = job->limit};
    pace_joining joining = share.source ? pace_share_join(&share) : PACE_TURNED_AWAY;
    if (joining == PACE_JOINED)
        pace_pump(job, world, &share);
    if (share.source)
        share.source->free(share.source);
    else
        options_error(syntax, "%s: %s", flags->redis_url ? "--redis" : "--server", error);
    g_free(queue.key);
    return joining != PACE_TURNED_AWAY;
}

static int pace(const cli_syntax *syntax, const pace_flags *flags, const pace_job *job)
{
    pace_streams streams;
    if (!pace_streams_open(&streams, job->counts_bytes, flags->quiet))
        return EXIT_USAGE;
    if (!flags->key)
        pace_pump(job, &streams.world, NULL);
    else if (!pump_shared(syntax, flags, job, &streams.world))
        return EXIT_USAGE;
    return pace_streams_finish(&streams) ? EXIT_YES : EXIT_USAGE;
}

int pace_command(int argc, char **argv)
{
    pace_flags given = {.redis_prefix = RATION_DEFAULT_REDIS_PREFIX};
    const cli_flag flags[] = {
        {"bytes", "Count bytes, not lines", .on = &given.bytes},
        {"null", "Lines end with NUL, as from find -print0", .on = &given.null, .letter = 'z'},
        {"burst", "Let this many go at once after a pause (default: 1)", .value = &given.burst,
         .value_name = "N"},
        {"quiet", "Show no progress on a terminal", .on = &given.quiet},
        {"key", "Share the limit with all who give this name", .value = &given.key,
         .value_name = "NAME"},
        {"redis", "Share through Redis; with --key, also RATION_REDIS", .value = &given.redis_url,
         .value_name = "URL"},
        {"redis-prefix", "The start of every key in Redis", .value = &given.redis_prefix,
         .value_name = "TEXT", .in_environment = true},
        {"server", "Share through Ration; with --key, also RATION_SERVER",
         .value = &given.server.url, .value_name = "URL"},
        {"token", "The server's token", .value = &given.server.token, .value_name = "TOKEN",
         .in_environment = true},
        {"token-file", "The same, from a file", .value = &given.token_path, .value_name = "FILE",
         .in_environment = true},
        {"ca-file", "PEM authorities for the server's TLS", .value = &given.server.ca_path,
         .value_name = "FILE", .in_environment = true},
        {0},
    };
    const cli_syntax syntax = {
        .name = "pace",
        .arguments = "LIMIT",
        .about =
            "Copies standard input to standard output, unchanged and evenly, at LIMIT: lines\n"
            "such as 10/s or 500/h, or with --bytes a size such as 5MiB/s.\n\n"
            "Workers that give the same --key share one limit:\n"
            "  --redis redis://...   LIMIT is for all of them together.\n"
            "  --server redis://...  The same, through the address of \"ration serve --resp\".\n"
            "  --server http://...   The server's policy sets the limit and burst for all, by\n"
            "                        the attribute \"key\". LIMIT only caps this worker.\n"
            "While the server or Redis is down, nothing passes and nothing is lost.",
        .example = "ration pace 10/s < urls.txt | xargs -n 1 -P 8 curl -sO",
        .flags = flags,
    };
    cli_line line;
    if (!options_parse(&syntax, argc, argv, &line))
        return line.exit_code;
    if (line.argument_count != 1)
        return options_error(&syntax, "give one limit, and the input on standard input, as in "
                                      "\"ration pace 10/s < FILE\"");
    pace_job job;
    if (!read_job(&syntax, &given, line.arguments[0], &job) || !read_sharing(&syntax, &given))
        return EXIT_USAGE;
    return pace(&syntax, &given, &job);
}
