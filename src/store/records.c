#include "store/records.h"

static const char *place(char *at, ration_text text)
{
    if (!text.data)
        return NULL;
    at[text.size] = '\0';
    return memcpy(at, text.data, text.size);
}

rn_record *rn_record_new(ration_text id, ration_text text, int64_t expires_us)
{
    rn_record *record = g_malloc(sizeof *record + id.size + text.size + 2);
    char *texts = (char *)(record + 1);
    *record =
        (rn_record){place(texts, id), place(texts + id.size + 1, text), .expires_us = expires_us};
    return record;
}

void rn_record_page_clear(rn_record_page *page)
{
    g_free(page->version);
    g_free(page->epoch);
    if (page->records)
        g_ptr_array_unref(page->records);
    *page = (rn_record_page){0};
}

void rn_record_page_replace(rn_record_page *page, rn_record_page *next)
{
    rn_record_page_clear(page);
    *page = *next;
    *next = (rn_record_page){0};
}
