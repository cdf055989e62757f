#include "tools/replay/log/fields.h"

void fields_init(fields *line, const vocabulary *words)
{
    size_t count = ROLE_ATTRIBUTES + words->attributes->len;
    *line = (fields){.values = g_new(ration_text, count),
                     .ranks = g_new(uint8_t, count),
                     .count = count,
                     .texts = g_string_chunk_new(1024),
                     .name = g_string_new(NULL),
                     .scratch = g_string_new(NULL)};
}

void fields_clear(fields *line)
{
    g_free(line->values);
    g_free(line->ranks);
    g_string_chunk_free(line->texts);
    rn_json_reader_clear(&line->json);
    g_string_free(line->name, TRUE);
    g_string_free(line->scratch, TRUE);
}

void fields_reset(fields *line)
{
    memset(line->ranks, FIELD_MISSING, line->count);
    if (line->has_texts)
        g_string_chunk_clear(line->texts);
    line->has_texts = false;
}

char *fields_keep(fields *line, ration_text text)
{
    line->has_texts = true;
    return g_string_chunk_insert_len(line->texts, text.data, (gssize)text.size);
}

evidence fields_evidence(const fields *line, const vocabulary *words)
{
    evidence best = EVIDENCE_NONE;
    for (size_t role = 0; role < line->count; role++) {
        if (line->ranks[role] != FIELD_MISSING)
            best = MAX(best, words->evidence[role]);
    }
    return best;
}

void fields_offer_one(fields *line, const field_use *use, ration_text value)
{
    field_use lesser = *use;
    lesser.rank += FIELD_RANK_LAST + 1;
    fields_put_one(line, &lesser, value);
}

void fields_offer(fields *line, const field_use *use, ration_text value)
{
    for (; use; use = use->next)
        fields_offer_one(line, use, value);
}
