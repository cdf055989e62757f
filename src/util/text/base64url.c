#include "util/text/base64url.h"

void rn_base64url_write(GString *out, ration_text bytes)
{
    int state = 0, saved = 0;
    char *text = g_string_set_size(out, (bytes.size / 3 + 2) * 4)->str;
    size_t size =
        g_base64_encode_step((const guchar *)bytes.data, bytes.size, FALSE, text, &state, &saved);
    g_base64_encode_close(FALSE, text + size, &state, &saved);
    size = (bytes.size * 4 + 2) / 3;
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(text[i] == '+' ? '-' : text[i] == '/' ? '_' : text[i]);
    g_string_truncate(out, size);
}

/* GLib passes over what is not of its alphabet, which shows in the size. */
bool rn_base64url_read(GString *out, ration_text text)
{
    static const char *const last_letters[] = {NULL, "", "AQgw", "AEIMQUYcgkosw048"};
    size_t rest = text.size % 4, padded = text.size + -text.size % 4;
    if (!text.size || (rest && !strchr(last_letters[rest], text.data[text.size - 1])))
        return false;
    char *standard = memset(g_string_set_size(out, padded)->str, '=', padded);
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        bool is_foreign = (letter == '+') | (letter == '/') | (letter == '=');
        standard[i] = (char)(letter == '-' ? '+' : letter == '_' ? '/' : is_foreign ? '!' : letter);
    }
    int state = 0;
    guint saved = 0;
    g_string_truncate(out,
                      g_base64_decode_step(standard, padded, (guchar *)standard, &state, &saved));
    return state <= 0 && out->len == text.size * 3 / 4;
}
