/* What clients and tools ask about a Redis before they use it. */
#include "server/resp/commands.h"

static bool asks_for(const resp_call *call, const char *section)
{
    for (size_t i = 0; i < call->argument_count; i++) {
        if (resp_is_word(call, i, section) || resp_is_word(call, i, "default") ||
            resp_is_word(call, i, "all") || resp_is_word(call, i, "everything"))
            return true;
    }
    return !call->argument_count;
}

void resp_info(resp_call *call)
{
    static const struct {
        const char *name;
        const char *lines;
    } sections[] = {
        {"Server", "redis_version:" RESP_REDIS_VERSION "\r\nredis_mode:standalone\r\n"
                   "server_name:ration\r\nration_version:" RATION_VERSION "\r\n"},
        {"Persistence", "loading:0\r\n"},
        {"Replication", "role:master\r\nconnected_slaves:0\r\n"},
        {"Cluster", "cluster_enabled:0\r\n"},
    };
    GString *text = g_string_truncate(call->context->scratch, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (asks_for(call, sections[i].name))
            g_string_append_printf(text, "%s# %s\r\n%s", text->len ? "\r\n" : "", sections[i].name,
                                   sections[i].lines);
    }
    resp_write_bulk(call->out, text_of_buffer(text));
}

static bool fits_a_pattern(const resp_call *call, const char *name)
{
    for (size_t i = 1; i < call->argument_count; i++) {
        g_autofree char *pattern =
            g_ascii_strdown(call->arguments[i].data, (gssize)call->arguments[i].size);
        if (g_str_is_ascii(pattern) && g_pattern_match_simple(pattern, name))
            return true;
    }
    return false;
}

void resp_config(resp_call *call)
{
    static const char *const settings[][2] = {
        {"save", ""},
        {"appendonly", "no"},
        {"databases", G_STRINGIFY(RESP_DATABASES)},
        {"timeout", G_STRINGIFY(RESP_IDLE_TIMEOUT_S)},
        {"maxmemory-policy", "noeviction"},
    };
    if (!resp_is_word(call, 0, "GET")) {
        resp_refuse_usage(call);
        return;
    }
    GString *pairs = g_string_truncate(call->context->scratch, 0);
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (fits_a_pattern(call, settings[i][0])) {
            resp_write_pair(pairs, settings[i][0], settings[i][1]);
            count++;
        }
    }
    resp_write_map(call->out, call->client->version, count);
    text_append(call->out, pairs->str);
}

/* Clients that detect a cluster look for these words. */
void resp_cluster(resp_call *call)
{
    resp_write_error(call->out, "ERR This instance has cluster support disabled");
}

static void write_name(resp_call *call, const resp_command *command)
{
    g_autofree char *name = g_ascii_strdown(command->name.data, -1);
    resp_write_string(call->out, name);
}

static void write_info(resp_call *call, const resp_command *command)
{
    int64_t least_words = 1 + (int64_t)command->least_arguments;
    int64_t has_keys = (command->flags & (RESP_ONE_KEY | RESP_ALL_KEYS)) != 0;
    int64_t first_last_step[] = {has_keys, command->flags & RESP_ALL_KEYS ? -1 : has_keys,
                                 has_keys};
    resp_write_array(call->out, 10);
    write_name(call, command);
    resp_write_integer(call->out, command->least_arguments == command->most_arguments
                                      ? least_words
                                      : -least_words);
    resp_write_array(call->out, 0); /* flags */
    resp_write_integers(call->out, first_last_step, G_N_ELEMENTS(first_last_step));
    for (int i = 0; i < 4; i++) /* ACL categories, tips, key specifications and subcommands */
        resp_write_array(call->out, 0);
}

/* redis-cli shows the name of the one argument as its hint. */
static void write_docs(resp_call *call, const resp_command *command)
{
    write_name(call, command);
    resp_write_map(call->out, call->client->version, 4);
    resp_write_pair(call->out, "summary", command->summary);
    resp_write_pair(call->out, "since", "1.0.0");
    resp_write_pair(call->out, "group", "generic");
    resp_write_string(call->out, "arguments");
    resp_write_array(call->out, 1);
    resp_write_map(call->out, call->client->version, 2);
    resp_write_pair(call->out, "name", command->usage);
    resp_write_pair(call->out, "type", "string");
}

/* How many commands are asked about: those named after the subcommand, or else all. */
static size_t asked_count(const resp_call *call)
{
    return call->argument_count > 1 ? call->argument_count - 1 : resp_command_count;
}

static const resp_command *asked(const resp_call *call, size_t index)
{
    return call->argument_count > 1 ? resp_find_command(call->arguments[1 + index])
                                    : &resp_commands[index];
}

static void list_commands(resp_call *call, void (*write)(resp_call *, const resp_command *))
{
    resp_write_array(call->out, asked_count(call));
    for (size_t i = 0; i < asked_count(call); i++) {
        if (asked(call, i))
            write(call, asked(call, i));
        else
            resp_write_optional(call->out, call->client->version, NULL);
    }
}

static void list_docs(resp_call *call)
{
    size_t known_count = 0;
    for (size_t i = 0; i < asked_count(call); i++)
        known_count += asked(call, i) != NULL;
    resp_write_map(call->out, call->client->version, known_count);
    for (size_t i = 0; i < asked_count(call); i++) {
        if (asked(call, i))
            write_docs(call, asked(call, i));
    }
}

void resp_command_command(resp_call *call)
{
    if (!call->argument_count || resp_is_word(call, 0, "INFO"))
        list_commands(call, write_info);
    else if (resp_is_word(call, 0, "DOCS"))
        list_docs(call);
    else if (call->argument_count == 1 && resp_is_word(call, 0, "LIST"))
        list_commands(call, write_name);
    else if (call->argument_count == 1 && resp_is_word(call, 0, "COUNT"))
        resp_write_integer(call->out, (int64_t)resp_command_count);
    else
        resp_refuse_usage(call);
}
