/* A real redis-server on a Unix socket, and blocking calls of the scripts. */
#ifndef RATION_TESTS_SCRIPT_RIG_H
#define RATION_TESTS_SCRIPT_RIG_H

#include "store/redis/script/script.h"
#include "support/test.h"

#include <hiredis/hiredis.h>

#define RIG_PREFIX "test:"
#define SECOND_US INT64_C(1000000)
#define DAY_US (86400 * SECOND_US)

/* For cmocka_run_group_tests. RATION_REDIS_SERVER names another program, such as valkey-server. */
int rig_start(void **state);
int rig_stop(void **state);

const char *rig_socket_path(void);

/* Formats as redisCommand does. The reply lasts until the next command. */
const redisReply *rig_command(const char *format, ...);

int64_t rig_now_us(void);

/* NULL, or why the jobs have no answers. */
const char *rig_try(rn_script_job *const *jobs, size_t count, int64_t redis_now_us,
                    int64_t deadline_us);
void rig_run(rn_script_job *const *jobs, size_t count);

/* From now on calls expect the epoch that Redis has, as a node's do, or again have none. */
void rig_use_epoch(bool uses);

long long rig_heartbeat(uint64_t node_id, bool leaving);

/* Returns how many keys there are. */
size_t rig_assert_all_expire(void);

#endif
