"""A real server reads open tickets, pauses, shares, values and counts of blocks.

format-1-upstream/ was written as format-1/ was, at 2200-01-01T12:00Z. `tokens` has an open ticket
of 30, and one of 40 that was settled for 10. hog took 60 of `shares`. Tenant a holds both `slots`,
and b has been denied twice. ann is counted in `values`, `paused` is so for a day, and `grows` is
used up and has had one block. tickets.txt has, for each store, those two tickets and one of the
slots.
"""

import shutil
from pathlib import Path

import pytest
from redis_servers import Redis
from test_compatibility_changes import replay

RECORD = Path(__file__).with_name("format-1-upstream")
TICKETS = {where: tickets for where, *tickets in
           map(str.split, (RECORD / "tickets.txt").read_text().splitlines())}


@pytest.mark.parametrize("where", ["state", "redis"])
def test_what_was_recorded_goes_on(serve, tmp_path, where):
    def ask(operation, form):
        return server.post(f"/v1/{operation}", form).json

    unsettled, spent, slot = TICKETS[where]
    with Redis(tmp_path) as store:
        replay(store, RECORD.name)
        server = serve(*(("--redis", store.url, "--redis-timeout", "15s") if where == "redis" else
                         ("--state", shutil.copy(RECORD / "state.db", tmp_path))),
                       policy=(RECORD / "policy.yaml").read_text())
        assert ask("settle", f"ticket={spent}&cost=0")["reason"] == "expired"
        assert ask("settle", f"ticket={unsettled}&cost=5")["rules"][0]["used"] == 15
        assert [ask("peek", f"r=shares&tenant={name}")["allowed"] for name in ("hog", "new")] == [
            False, True]
        assert ask("settle", f"ticket={slot}&cost=0")["allowed"]
        assert [ask("check", f"r=slots&tenant={name}")["allowed"] for name in "ab"] == [False, True]
        assert [ask("peek", f"r=values&user={name}")["allowed"] for name in ("ann", "bob")] == [
            True, False]
        assert ask("peek", "r=paused")["reason"] == "paused"
        assert round(ask("check", "r=grows")["retry_after"] / 3600) == 5
        server.stop()
