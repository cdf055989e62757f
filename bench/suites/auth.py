"""Server CPU for one question from a proxy."""

from functools import cache

from runner.model import Row, Subject
from suites import haproxy
from suites.http import BURST, Request, nginx_server, ration_server, subject

REQUEST = Request("GET", "/v1/auth", headers=(
    "X-Forwarded-For: KEY", "X-Forwarded-Method: GET", "X-Forwarded-Host: shop.example",
    "X-Forwarded-Uri: /api/orders?page=2", "X-Forwarded-Proto: https"))


@cache
def ration_auth(quick: bool) -> Subject:
    """One subject, so that the rows of other suites share its figure."""
    return subject("ration serve, /v1/auth", ration_server, REQUEST, quick)


def rows(quick: bool) -> list[Row]:
    nginx = subject("nginx limit_req", nginx_server("$http_x_forwarded_for"), REQUEST, quick)
    table = subject("HAProxy stick table", haproxy.server("req.hdr(x-forwarded-for)", BURST),
                    REQUEST, quick)
    work = "Server CPU per proxy auth request"
    return [Row(work, ration_auth(quick), nginx, most_cost=1.0),
            Row(work, ration_auth(quick), table)]
