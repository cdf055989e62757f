/* Runs libyaml over a text, and puts its complaints into a user's words. */
#include "util/yaml/syntax.h"

/* What to do about libyaml's complaints, by a part of their wording. The first that fits wins. */
static const struct {
    const char *complaint;
    const char *remedy;
} remedies[] = {
    {"an alias", "put text that starts with * in quotes"},
    {"tab character", "indent with spaces"},
    {"cannot start any token",
     "indent with spaces, and put text that starts with @, % or ` in quotes"},
    {"mapping values", "check the indentation, and put text that holds \": \" in quotes"},
    {"quoted scalar", "close the quotes, and write a backslash as \\\\ inside double quotes"},
    {"flow", "close each [ and {, and put text that holds any of , : ? [ ] { } in quotes"},
    {"", "check the indentation, and put a space after each colon"},
};

/* Those for ! and !!, which libyaml adds to every document. */
#define DEFAULT_TAG_DIRECTIVES 2

typedef struct input {
    const yaml_parser_t *parser;
    ration_text rest;
} input;

static bool has_tag_directives(const yaml_parser_t *parser)
{
    return parser->tag_directives.top - parser->tag_directives.start > DEFAULT_TAG_DIRECTIVES;
}

/* libyaml compares each %TAG line with all before it, and gives no event until the last. */
static int read_input(void *data, unsigned char *buffer, size_t room, size_t *size)
{
    input *source = data;
    *size = MIN(room, source->rest.size);
    memcpy(buffer, source->rest.data, *size);
    source->rest = rn_text_after(source->rest, *size);
    return !has_tag_directives(source->parser);
}

/* libyaml gives only a byte offset for text that it cannot decode. */
static yaml_mark_t mark_of_offset(const yaml_parser_t *parser, ration_text yaml)
{
    bool wide = parser->encoding != YAML_UTF8_ENCODING;
    yaml_mark_t mark = {0};
    for (size_t i = parser->encoding == YAML_UTF16BE_ENCODING;
         i < MIN(parser->problem_offset, yaml.size); i += wide ? 2 : 1) {
        if (yaml.data[i] == '\n')
            mark = (yaml_mark_t){.line = mark.line + 1};
        else if (wide || ((unsigned char)yaml.data[i] & 0xc0) != 0x80)
            mark.column++;
    }
    return mark;
}

/* What comes along with text that is pasted from a web page or a chat. */
static const char *remedy_for_pasting(ration_text yaml)
{
    if (memmem(yaml.data, yaml.size, "```", strlen("```")))
        return "; also delete the lines of the Markdown fence (```)";
    if (memmem(yaml.data, yaml.size, "\u00a0", strlen("\u00a0")))
        return "; also replace the file's no-break spaces (U+00A0)";
    return "";
}

static void report_syntax(const rn_document *document, const yaml_parser_t *parser,
                          ration_text yaml, rn_mistakes *mistakes)
{
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (has_tag_directives(parser)) {
        rn_refuse_tag_directives(mistakes, rn_document_place(document, parser->mark));
        return;
    }
    if (parser->error == YAML_READER_ERROR) {
        rn_mistake(mistakes, rn_document_place(document, mark_of_offset(parser, yaml)),
                   "not readable as text: %s; save the file as UTF-8", problem);
        return;
    }
    char *complaint = parser->context
                          ? g_strdup_printf("%s %s from line %zu", problem, parser->context,
                                            parser->context_mark.line + 1)
                          : g_strdup(problem);
    size_t i = 0;
    while (!strstr(complaint, remedies[i].complaint))
        i++;
    rn_mistake(mistakes, rn_document_place(document, parser->problem_mark),
               "not valid YAML: %s; %s%s", complaint, remedies[i].remedy, remedy_for_pasting(yaml));
    g_free(complaint);
}

bool rn_read_yaml(rn_document *document, ration_text yaml, rn_mistakes *mistakes)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        g_error("out of memory");
    input source = {&parser, yaml.size ? yaml : ration_text_of("")};
    yaml_parser_set_input(&parser, read_input, &source);
    rn_tree *tree = rn_tree_new(document, mistakes);
    bool good = true;
    for (bool ended = false; good && !ended;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            report_syntax(document, &parser, yaml, mistakes);
            good = false;
            break;
        }
        good = rn_tree_add(tree, &event);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    rn_tree_free(tree);
    yaml_parser_delete(&parser);
    return good;
}
