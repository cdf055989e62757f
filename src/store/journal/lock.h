/* One engine at a time has a state file. The lock is apart from SQLite's own, so that other
 * programs can read the file and back it up. */
#ifndef RATION_STORE_JOURNAL_LOCK_H
#define RATION_STORE_JOURNAL_LOCK_H

/* Opens the file, creating it for its owner alone. Returns a descriptor, or -1 and sets errno,
 * which is EWOULDBLOCK if another engine has the file. */
int rn_lock_file(const char *path);

/* Only after SQLite has closed the file. */
void rn_unlock_file(int descriptor);

#endif
