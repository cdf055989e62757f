"""A real server applies the overrides of networks in format-1-networks/, which last a century.

`visits` bans 198.51.100.0/24, gives its upper half 20 a day, and exempts 2001:db8::/32. In
2001:db8::/48, `login` bans every user but ann, who gets 30 a day.
"""

import shutil
from pathlib import Path

import pytest
from harness import until
from redis_servers import Redis
from test_compatibility_changes import replay

RECORD = Path(__file__).with_name("format-1-networks")
REMAINING = {
    "visits&ip=198.51.100.7": 0, "visits&ip=198.51.100.200": 20, "visits&ip=198.51.101.7": 10,
    "visits&ip=2001:db8:7::1": None, "login&user=bob&ip=2001:db8:0:7::1": 0,
    "login&user=ann&ip=2001:db8:0:7::1": 30, "login&user=ann&ip=2001:db8:7::1": 10}


@pytest.mark.parametrize("where", ["state", "redis"])
def test_recorded_networks_hold_for_their_addresses(serve, tmp_path, where):
    with Redis(tmp_path) as store:
        replay(store, RECORD.name)
        server = serve(*(("--redis", store.url, "--redis-timeout", "15s") if where == "redis" else
                         ("--state", shutil.copy(RECORD / "state.db", tmp_path))),
                       policy=(RECORD / "policy.yaml").read_text())
        until(lambda: {form: server.remaining(f"rules={form}") for form in REMAINING} == REMAINING)
        server.stop()
