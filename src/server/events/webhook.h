/* Posts messages to one URL, with the headers and signature of Standard Webhooks. */
#ifndef RATION_SERVER_EVENTS_WEBHOOK_H
#define RATION_SERVER_EVENTS_WEBHOOK_H

#include <stdbool.h>
#include <stddef.h>

typedef struct webhook webhook;

/* These two give NULL, or a static phrase on what it must be, which quotes none of it. */
const char *webhook_check_url(const char *url);
const char *webhook_check_secret(const char *secret);

/* Both have been checked. `secret` may be NULL, and `url` outlasts it. One thread at a time may use
 * it. Freeing it drops the posts that are under way. */
webhook *webhook_new(const char *url, const char *secret);
void webhook_free(webhook *self);

/* Whether it may take another post. */
bool webhook_has_room(const webhook *self);

/* Starts a post. `tag` comes back with its outcome. */
void webhook_post(webhook *self, const char *id, const char *body, void *tag);

/* Works on the posts for up to so long, and gives the tag of one that has ended, or NULL. `failure`
 * gets its cause, to g_free, or NULL if the receiver has taken it. */
void *webhook_await(webhook *self, int wait_ms, char **failure);

#endif
