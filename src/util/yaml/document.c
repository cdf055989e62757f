#include "util/yaml/run.h"
#include "util/yaml/syntax.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void report_too_large(const char *path, rn_mistakes *mistakes)
{
    rn_mistake(mistakes, (rn_place){path, 1, 1}, "the file is too large; the most is %zu MiB",
               RN_MAX_DOCUMENT_SIZE >> 20);
}

static rn_document *parse(ration_text yaml, const char *path, bool is_lookup, rn_mistakes *mistakes)
{
    if (yaml.size > RN_MAX_DOCUMENT_SIZE) {
        report_too_large(path, mistakes);
        return NULL;
    }
    rn_document *document = g_new0(rn_document, 1);
    document->texts = g_string_chunk_new(4096);
    document->arrays = g_ptr_array_new_with_free_func(g_free);
    document->runs = g_ptr_array_new_with_free_func(rn_run_free);
    document->path = g_string_chunk_insert(document->texts, path);
    document->is_lookup = is_lookup;
    if (rn_read_yaml(document, yaml, mistakes)) {
        rn_sources_add_contents(rn_mistakes_sources(mistakes), yaml);
        if (document->has_root)
            return document;
        rn_mistake(mistakes, (rn_place){path, 1, 1}, "the file is empty; %s",
                   is_lookup ? "write a line \"key: value\" for each entry, or {} for none"
                             : "check that it is the right file and was saved");
    }
    rn_document_free(document);
    return NULL;
}

/* Returns 0 or an errno, which is EFBIG for a file past the limit. */
static int read_stream(FILE *stream, GString *contents)
{
    struct stat status;
    if (fstat(fileno(stream), &status) == 0 && status.st_size > (off_t)RN_MAX_DOCUMENT_SIZE)
        return EFBIG;
    char buffer[16384];
    size_t size;
    while ((size = fread(buffer, 1, sizeof buffer, stream)) > 0) {
        if (contents->len + size > RN_MAX_DOCUMENT_SIZE)
            return EFBIG;
        g_string_append_len(contents, buffer, (gssize)size);
    }
    return ferror(stream) ? errno : 0;
}

/* A name that is not plainly a file's may be an entry that lacks the space after its colon. */
static rn_quoted quote_if_file(ration_text name)
{
    static const char form[] = "^[^:=,]*[^:=, ]\\.(ya?ml|json|[ct]sv|txt)$";
    if (g_regex_match_simple(form, name.data, G_REGEX_CASELESS, 0))
        return rn_quote(name);
    return (rn_quoted){"that is named here"};
}

static GString *read_file(const char *path, const rn_node *lookup_name, rn_mistakes *mistakes)
{
    g_autoptr(GString) contents = g_string_new(NULL);
    rn_sources *sources = rn_mistakes_sources(mistakes);
    rn_sources_add(sources, path);
    FILE *stream = fopen(path, "rbe");
    int error = stream ? read_stream(stream, contents) : errno;
    if (stream)
        fclose(stream);
    if (error == 0)
        return g_steal_pointer(&contents);
    if (error == EFBIG)
        report_too_large(path, mistakes);
    else if (lookup_name)
        rn_mistake(mistakes, lookup_name->place,
                   "cannot read the lookup file %s: %s; give its path from this file's folder",
                   quote_if_file(lookup_name->text).text, rn_sources_note_error(sources, error));
    else
        rn_mistake(mistakes, (rn_place){.file = path}, "cannot read the file: %s",
                   rn_sources_note_error(sources, error));
    return NULL;
}

static rn_document *load(const char *path, const rn_node *lookup_name, rn_mistakes *mistakes)
{
    g_autoptr(GString) contents = read_file(path, lookup_name, mistakes);
    return contents
               ? parse((ration_text){contents->str, contents->len}, path, lookup_name, mistakes)
               : NULL;
}

GString *rn_read_lookup_file(const rn_node *name, rn_mistakes *mistakes)
{
    g_autofree char *path = rn_node_path(name);
    GString *contents = read_file(path, name, mistakes);
    if (contents)
        rn_sources_add_contents(rn_mistakes_sources(mistakes),
                                (ration_text){contents->str, contents->len});
    return contents;
}

rn_document *rn_document_parse(ration_text yaml, const char *path, rn_mistakes *mistakes)
{
    return parse(yaml, path, false, mistakes);
}

rn_document *rn_document_load(const char *path, rn_mistakes *mistakes)
{
    return load(path, NULL, mistakes);
}

rn_document *rn_document_load_lookup(const rn_node *name, rn_mistakes *mistakes)
{
    char *path = rn_node_path(name);
    rn_document *document = load(path, name, mistakes);
    g_free(path);
    return document;
}

char *rn_node_path(const rn_node *name)
{
    const char *file = name->place.file;
    /* A stream has no folder of its own, so the working directory stands in. */
    bool is_stream = strcmp(file, "/dev/stdin") == 0 || g_str_has_prefix(file, "/dev/fd/");
    if (is_stream || !strchr(file, '/') || g_path_is_absolute(name->text.data))
        return g_strdup(name->text.data);
    char *folder = g_path_get_dirname(file);
    char *path = g_build_filename(folder, name->text.data, NULL);
    g_free(folder);
    return path;
}

const rn_node *rn_document_root(const rn_document *document)
{
    return &document->root;
}

void rn_document_free(rn_document *document)
{
    if (!document)
        return;
    g_string_chunk_free(document->texts);
    g_ptr_array_unref(document->arrays);
    g_ptr_array_unref(document->runs);
    g_free(document);
}
