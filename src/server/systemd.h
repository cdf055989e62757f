/* Tells systemd how the service stands, as sd_notify(3) does. Without systemd it does nothing. */
#ifndef RATION_SERVER_SYSTEMD_H
#define RATION_SERVER_SYSTEMD_H

#include <sys/types.h>

/* That process serves, and is the one to watch. Only the present main process is heard. */
void systemd_note_serving(pid_t process);

#endif
