"""The rows in format-1-tables/: a state file, input for redis-cli, and a handover's "use".

The data in Redis was put back after a loss, and also has the removal of the customer "gone",
whose expiry has been moved a century ahead.
"""

import contextlib
from pathlib import Path

from harness import Connection, post, request

FOLDER = Path(__file__).parent / "format-1-tables"
KEY = "sk_live_0123456789"
ROWS = {"keys": {"sk_l...6bcdc0d917d09028a35d93d4c0b56b64": {"account": "Öl = 100%"}},
        "customers": {"öl = 100%": {"quota": "5k", "Full name": "two\nlines"}},
        "offices": {"10.0.0.1": {}, "2001:db8::1": {"seats": "7"}}}


def assert_served(http_address, admin_address):
    with contextlib.closing(Connection(http_address)) as http, \
            contextlib.closing(Connection(admin_address)) as admin:
        for table, rows in ROWS.items():
            page = admin.ask(request("GET", f"/v1/tables/{table}")).json
            assert {row["key"]: row["columns"] for row in page["rows"]} == rows
        answer = http.ask(post("/v1/peek", f"api_key={KEY}&ip=2001:db8:0::1")).json
        assert [rule["limit"] for rule in answer["rules"]] == [5000, 7]
