#include "server/events/webhook.h"

#include "server/curl/handle.h"

#include <glib.h>
#include <ration/ration.h>
#include <sodium/crypto_auth_hmacsha256.h>
#include <sodium/utils.h>
#include <string.h>

#define SECRET_PREFIX "whsec_"
#define LEAST_KEY_SIZE 16
#define MOST_KEY_SIZE 768
#define MOST_POSTS 8

typedef struct post {
    CURL *curl; /* NULL while it is unused */
    struct curl_slist *headers;
    void *tag;
    char detail[CURL_ERROR_SIZE];
} post;

struct webhook {
    const char *url;
    unsigned char key[MOST_KEY_SIZE];
    size_t key_size; /* 0 for none */
    CURLM *multi;
    post posts[MOST_POSTS];
    size_t post_count;
};

const char *webhook_check_url(const char *url)
{
    CURLU *parsed = curl_url();
    bool is_url = curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK;
    curl_url_cleanup(parsed);
    return is_url && (g_str_has_prefix(url, "http://") || g_str_has_prefix(url, "https://"))
               ? NULL
               : "a URL that begins with https:// or http://";
}

/* 0 if it is no secret. */
static size_t read_key(const char *secret, unsigned char key[MOST_KEY_SIZE])
{
    secret += g_str_has_prefix(secret, SECRET_PREFIX) ? strlen(SECRET_PREFIX) : 0;
    size_t size = 0;
    return sodium_base642bin(key, MOST_KEY_SIZE, secret, strlen(secret), "=", &size, NULL,
                             sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0
               ? size
               : 0;
}

const char *webhook_check_secret(const char *secret)
{
    unsigned char key[MOST_KEY_SIZE];
    return read_key(secret, key) >= LEAST_KEY_SIZE ? NULL
                                                   : SECRET_PREFIX
               " and the Base64 of " G_STRINGIFY(LEAST_KEY_SIZE) " bytes or more; make one with: "
                                                                 "echo \"" SECRET_PREFIX
                                                                 "$(openssl rand -base64 32)\"";
}

webhook *webhook_new(const char *url, const char *secret)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    webhook *self = g_new0(webhook, 1);
    self->url = url;
    self->key_size = secret ? read_key(secret, self->key) : 0;
    self->multi = curl_multi_init();
    return self;
}

static void end_post(webhook *self, post *ended)
{
    curl_multi_remove_handle(self->multi, ended->curl);
    g_clear_pointer(&ended->curl, curl_easy_cleanup);
    curl_slist_free_all(ended->headers);
    self->post_count--;
}

void webhook_free(webhook *self)
{
    for (post *each = self->posts; each < self->posts + MOST_POSTS; each++) {
        if (each->curl)
            end_post(self, each);
    }
    curl_multi_cleanup(self->multi);
    g_free(self);
}

bool webhook_has_room(const webhook *self)
{
    return self->post_count < MOST_POSTS;
}

static char *signature_of(const webhook *self, const char *id, const char *time, const char *body)
{
    g_autofree char *content = g_strjoin(".", id, time, body, NULL);
    crypto_auth_hmacsha256_state state;
    unsigned char hash[crypto_auth_hmacsha256_BYTES];
    crypto_auth_hmacsha256_init(&state, self->key, self->key_size);
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)content, strlen(content));
    crypto_auth_hmacsha256_final(&state, hash);
    g_autofree char *text = g_base64_encode(hash, sizeof hash);
    return g_strconcat("v1,", text, NULL);
}

static struct curl_slist *headers_of(const webhook *self, const char *id, const char *body)
{
    g_autofree char *time =
        g_strdup_printf("%" G_GINT64_FORMAT, g_get_real_time() / G_USEC_PER_SEC);
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    headers = handle_add_header(headers, "Content-Type", "application/json");
    headers = handle_add_header(headers, "User-Agent", "ration/" RATION_VERSION);
    headers = handle_add_header(headers, "webhook-id", id);
    headers = handle_add_header(headers, "webhook-timestamp", time);
    g_autofree char *signature = self->key_size ? signature_of(self, id, time, body) : NULL;
    return signature ? handle_add_header(headers, "webhook-signature", signature) : headers;
}

static size_t drop_reply(G_GNUC_UNUSED const char *data, size_t size, size_t count,
                         G_GNUC_UNUSED void *context)
{
    return size * count;
}

void webhook_post(webhook *self, const char *id, const char *body, void *tag)
{
    post *next = self->posts;
    while (next->curl)
        next++;
    *next = (post){.headers = headers_of(self, id, body), .tag = tag};
    next->curl = handle_new(self->url, NULL, next->detail);
    g_assert(next->curl);
    curl_easy_setopt(next->curl, CURLOPT_HTTPHEADER, next->headers);
    curl_easy_setopt(next->curl, CURLOPT_COPYPOSTFIELDS, body);
    curl_easy_setopt(next->curl, CURLOPT_WRITEFUNCTION, drop_reply);
    curl_multi_add_handle(self->multi, next->curl);
    self->post_count++;
}

static char *failure_of(const post *ended, CURLcode outcome)
{
    long status = 0;
    curl_easy_getinfo(ended->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 == 2)
        return NULL;
    if (outcome != CURLE_OK)
        return g_strdup(*ended->detail ? ended->detail : curl_easy_strerror(outcome));
    return g_strdup_printf("it answered %ld%s", status,
                           status / 100 == 3 ? ", and no redirect is followed" : "");
}

void *webhook_await(webhook *self, int wait_ms, char **failure)
{
    int count;
    curl_multi_perform(self->multi, &count);
    const CURLMsg *message = curl_multi_info_read(self->multi, &count);
    if (!message) {
        curl_multi_poll(self->multi, NULL, 0, wait_ms, NULL);
        return NULL;
    }
    post *ended = self->posts;
    while (ended->curl != message->easy_handle)
        ended++;
    *failure = failure_of(ended, message->data.result);
    end_post(self, ended);
    return ended->tag;
}
