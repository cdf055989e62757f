"""Server CPU for one question from a proxy."""

from runner.model import Row, Subject
from suites import haproxy
from suites.http import BURST, Request, nginx_server, ration_server, subject

REQUEST = Request("GET", "/v1/auth", headers=(
    "X-Forwarded-For: KEY", "X-Forwarded-Method: GET", "X-Forwarded-Host: shop.example",
    "X-Forwarded-Uri: /api/orders?page=2", "X-Forwarded-Proto: https"))


def ration_auth(quick: bool) -> Subject:
    return subject("ration serve, /v1/auth", ration_server, REQUEST, quick)


def rows(quick: bool) -> list[Row]:
    ration = ration_auth(quick)
    nginx = subject("nginx limit_req", nginx_server("$http_x_forwarded_for"), REQUEST, quick)
    table = subject("HAProxy stick table", haproxy.server("req.hdr(x-forwarded-for)", BURST),
                    REQUEST, quick)
    work = "Server CPU per proxy auth request"
    return [Row(work, ration, nginx, most_cost=1.0), Row(work, ration, table)]
