#include "server/resp/inline.h"

/* Gives the byte that the start of `text` stands for, and returns how many bytes spell it. */
static size_t unescape(ration_text text, char quote, char *byte)
{
    static const char letters[] = "nrtba";
    static const char controls[] = "\n\r\t\b\a";
    const char *at = text.data;
    *byte = at[0];
    if (!quote || at[0] != '\\' || text.size < 2 || (quote == '\'' && at[1] != '\''))
        return 1;
    if (at[1] == 'x' && text.size >= 4 && g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3])) {
        *byte = (char)(g_ascii_xdigit_value(at[2]) * 16 + g_ascii_xdigit_value(at[3]));
        return 4;
    }
    const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
    *byte = *(letter ? &controls[letter - letters] : &at[1]);
    return 2;
}

bool resp_inline_word(ration_text *line, char *room, ration_text *word)
{
    *word = (ration_text){room, 0};
    char quote = '\0';
    while (line->size && (quote || !g_ascii_isspace(line->data[0]))) {
        char next = line->data[0];
        if (quote && next == quote) {
            *line = rn_text_after(*line, 1);
            return !line->size || g_ascii_isspace(line->data[0]);
        }
        if (!quote && (next == '"' || next == '\'')) {
            quote = next;
            *line = rn_text_after(*line, 1);
        } else {
            *line = rn_text_after(*line, unescape(*line, quote, &room[word->size++]));
        }
    }
    return !quote;
}
