#include "policy/patterns.h"
#include "policy/route.h"

/* Takes each piece between stars at its first place, which never needs to be taken back. */
static bool glob_fits(ration_text glob, ration_text text)
{
    ration_text piece = rn_text_before(glob, '*');
    if (text.size < piece.size || memcmp(text.data, piece.data, piece.size) != 0)
        return false;
    for (text = rn_text_after(text, piece.size);;) {
        glob = rn_text_after(glob, piece.size + 1);
        if (glob.size == 0)
            return true;
        piece = rn_text_before(glob, '*');
        if (piece.size == glob.size)
            return text.size >= piece.size &&
                   rn_text_equal(rn_text_after(text, text.size - piece.size), piece);
        const char *found = memmem(text.data, text.size, piece.data, piece.size);
        if (!found)
            return false;
        text = rn_text_after(text, (size_t)(found - text.data) + piece.size);
    }
}

static bool some_glob_fits(const GArray *globs, const rn_value *value, ration_text text)
{
    rn_address_room written;
    for (guint i = 0; i < globs->len; i++) {
        ration_text glob = g_array_index(globs, ration_text, i);
        if (glob.size == 1)
            return true;
        if (value->is_address && text.data != written.text)
            text = rn_address_write(&value->address, &written);
        if (glob_fits(glob, text))
            return true;
    }
    return false;
}

static bool is_listed(const rn_patterns *patterns, ration_text text)
{
    if (patterns->only.data)
        return rn_text_equal(patterns->only, text);
    if (patterns->exact_set)
        return g_hash_table_contains(patterns->exact_set, &text);
    for (guint i = 0; i < patterns->exact->len; i++) {
        if (rn_text_equal(g_array_index(patterns->exact, ration_text, i), text))
            return true;
    }
    return false;
}

bool rn_patterns_fit(const rn_patterns *patterns, const rn_value *value, ration_text text)
{
    if ((patterns->only.data || patterns->exact) && is_listed(patterns, text))
        return true;
    if (patterns->networks && value->is_address &&
        (rn_networks_contain(patterns->networks, &value->address) ||
         (value->is_carried && rn_networks_contain(patterns->networks, &value->carrier))))
        return true;
    for (guint i = 0; G_UNLIKELY(patterns->routes) && i < patterns->routes->len; i++) {
        if (rn_route_fits(g_array_index(patterns->routes, ration_text, i), text))
            return true;
    }
    return patterns->globs && text.size > 0 && some_glob_fits(patterns->globs, value, text);
}
