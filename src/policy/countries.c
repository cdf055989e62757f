#include "policy/countries.h"

#include <errno.h>
#include <maxminddb.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_FILE_MIB 512

struct rn_countries {
    MMDB_s database;
};

/* The library maps its file, so one that was overwritten in place would crash the process. It gets
 * a copy in memory. Returns NULL, or the cause of a failure. */
static const char *open_copy(MMDB_s *database, ration_text contents, rn_sources *sources)
{
    int fd = memfd_create("geoip", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    bool is_copied = fd >= 0 && write(fd, contents.data, contents.size) == (ssize_t)contents.size;
    const char *cause = is_copied ? NULL : rn_sources_note_error(sources, errno);
    int status = is_copied ? MMDB_open(path, MMDB_MODE_MMAP, database) : MMDB_SUCCESS;
    if (status == MMDB_FILE_OPEN_ERROR)
        cause = rn_sources_note_error(sources, errno);
    else if (status != MMDB_SUCCESS)
        cause = "it is cut short, or is no MaxMind DB";
    if (fd >= 0)
        close(fd);
    return cause;
}

static const char *load(MMDB_s *database, const char *path, rn_sources *sources)
{
    rn_sources_add(sources, path);
    struct stat file;
    if (stat(path, &file) != 0)
        return rn_sources_note_error(sources, errno);
    if (!S_ISREG(file.st_mode) || file.st_size > (off_t)LARGEST_FILE_MIB << 20)
        return "it must be a file of at most " G_STRINGIFY(LARGEST_FILE_MIB) " MiB";
    g_autofree char *data = NULL;
    gsize size;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &data, &size, &error)) {
        bool lacks_descriptor =
            error->code == G_FILE_ERROR_MFILE || error->code == G_FILE_ERROR_NFILE;
        return lacks_descriptor ? rn_sources_note_error(sources, EMFILE) : "it is not readable";
    }
    rn_sources_add_contents(sources, (ration_text){data, size});
    return open_copy(database, (ration_text){data, size}, sources);
}

rn_countries *rn_countries_load(const rn_node *name, rn_mistakes *mistakes)
{
    g_autofree char *path = rn_node_path(name);
    rn_countries *countries = g_new0(rn_countries, 1);
    const char *cause = load(&countries->database, path, rn_mistakes_sources(mistakes));
    if (!cause)
        return countries;
    rn_mistake(mistakes, name->place,
               "cannot read countries from %s: %s; give the path of an unpacked .mmdb file, from "
               "this file's folder",
               rn_quote(name->text).text, cause);
    g_free(countries);
    return NULL;
}

void rn_countries_free(void *countries)
{
    MMDB_close(&((rn_countries *)countries)->database);
    g_free(countries);
}

ration_text rn_country_of(const rn_countries *countries, const rn_address *address)
{
    static const char *const places[][3] = {
        {"country", "iso_code"}, {"registered_country", "iso_code"}, {"country_code"}, {"country"}};
    struct sockaddr_in v4 = {.sin_family = AF_INET};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
    memcpy(&v4.sin_addr, address->bytes + 1, sizeof v4.sin_addr);
    memcpy(&v6.sin6_addr, address->bytes + 1, sizeof v6.sin6_addr);
    int error;
    MMDB_lookup_result_s found = MMDB_lookup_sockaddr(
        &countries->database,
        address->bytes[0] == RN_IPV4 ? (struct sockaddr *)&v4 : (struct sockaddr *)&v6, &error);
    for (size_t i = 0; !error && found.found_entry && i < G_N_ELEMENTS(places); i++) {
        MMDB_entry_data_s code;
        if (MMDB_aget_value(&found.entry, &code, places[i]) == MMDB_SUCCESS && code.has_data &&
            code.type == MMDB_DATA_TYPE_UTF8_STRING && code.data_size == 2)
            return (ration_text){code.utf8_string, code.data_size};
    }
    return (ration_text){0};
}
