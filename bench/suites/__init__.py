"""A suite is a module whose `rows(quick)` describes its part of the table and runs nothing."""

from collections.abc import Callable

from runner.model import Row
from suites import (auth, bucket, check, growth, grpc, http, keys, memory, monitor, node_client,
                    pace, plans, python_client, redis, replay, resp, rules, state, tables,
                    upstream)

SUITES: dict[str, Callable[[bool], list[Row]]] = {
    "bucket": bucket.rows,
    "keys": keys.rows,
    "rules": rules.rows,
    "memory": memory.rows,
    "http": http.rows,
    "auth": auth.rows,
    "resp": resp.rows,
    "check": check.rows,
    "growth": growth.rows,
    "grpc": grpc.rows,
    "redis": redis.rows,
    "state": state.rows,
    "tables": tables.rows,
    "plans": plans.rows,
    "upstream": upstream.rows,
    "node": node_client.rows,
    "python": python_client.rows,
    "monitor": monitor.rows,
    "replay": replay.rows,
    "pace": pace.rows,
}
