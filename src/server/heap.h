/* Gives the system back the memory that the process has freed. */
#ifndef RATION_SERVER_HEAP_H
#define RATION_SERVER_HEAP_H

/* Before any other thread starts. */
void heap_configure(void);

/* For any thread that has freed much, or has replaced what others will soon let go. */
void heap_note_release(void);

/* About once a second, from one thread. */
void heap_tidy(void);

#endif
