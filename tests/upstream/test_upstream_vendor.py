"""The recipe "one vendor, many tenants", on two nodes, against a vendor with a limit of its own."""

import http.server
import random
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PATIENCE_SECONDS, post

RATE, BURST = 10_000, 10_000  # a second, so that the test is short
POLICY = (Path(__file__).resolve().parents[2] / "examples/policies/one-vendor.yaml").read_text(
    ).replace("60k/min", f"{RATE}/s").replace("60k", f"{BURST}")
WORKERS = [("initech", 100, 400)] * 6 + [("globex", 1000, 2000), ("acme", 200, 1000)]
FORCED_AFTER, DONE_AFTER = 30_000, 50_000  # tokens
# Made once: newer Python reads every certificate for it, which would keep workers under the limit.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Vendor(http.server.HTTPServer):
    """A bucket of the same rate, with room for calls that are a second on their way."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls, self.refusals = [], []
        self.debt, self.last = 0, time.time()

    @property
    def total(self):
        return sum(tokens for _, _, tokens in self.calls)

    def admits(self, tenant, tokens):
        now = time.time()
        self.debt, self.last = max(self.debt - (now - self.last) * RATE, 0), now
        if self.debt + tokens > BURST + RATE or (self.total > FORCED_AFTER and not self.refusals):
            self.refusals.append(now)
            return False
        self.debt += tokens
        self.calls.append((now, tenant, tokens))
        return True


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        _, tenant, tokens = self.path.split("/")
        self.send_response(200 if self.server.admits(tenant, int(tokens)) else 429)
        self.send_header("Retry-After", "1")
        self.end_headers()

    def log_message(self, *_):
        pass


def call(vendor, tenant, tokens):
    """Returns the Retry-After of a refusal."""
    try:
        OPENER.open(f"http://127.0.0.1:{vendor.server_port}/{tenant}/{tokens}").close()
    except urllib.error.HTTPError as error:
        with error:
            return error.headers["Retry-After"]
    return None


def work(node, vendor, on_its_way, number):
    tenant, least, most = WORKERS[number]
    connection, dice = node.connect(), random.Random(number)
    deadline = time.monotonic() + PATIENCE_SECONDS
    estimate = dice.randint(least, most)
    while vendor.total < DONE_AFTER:
        assert time.monotonic() < deadline
        tokens = dice.randint(estimate // 2, estimate)
        with on_its_way:  # No pause can stop a call that has been allowed already.
            answer = connection.ask(post("/v1/check", f"tenant={tenant}&tokens={estimate}")).json
            if retry_after := answer["allowed"] and call(vendor, tenant, tokens):
                tokens = 0
                pause = post("/v1/pause", f"rules=vendor&duration={retry_after}")
                assert connection.ask(pause).status == 200
        if answer["allowed"]:
            settlement = post("/v1/settle", f"ticket={answer['ticket']}&tokens={tokens}")
            assert connection.ask(settlement).json["allowed"]
            estimate = dice.randint(least, most)
        else:
            time.sleep(answer["retry_after"])


def test_the_vendor_refuses_only_once_and_is_then_left_alone(node_on, store):
    nodes = [node_on(store.url, POLICY) for _ in range(2)]
    on_its_way = threading.Lock()
    with Vendor() as vendor, ThreadPoolExecutor(len(WORKERS) + 1) as threads:
        threads.submit(vendor.serve_forever, 0.02)
        try:
            list(threads.map(lambda number: work(nodes[number % 2], vendor, on_its_way, number),
                             range(len(WORKERS))))
        finally:
            vendor.shutdown()

    refused_at, = vendor.refusals
    returned = 0
    for at, _, tokens in vendor.calls:
        if at > refused_at:
            returned += tokens
            assert returned <= (at - refused_at - 1) * RATE
    assert returned > 0.9 * (DONE_AFTER - FORCED_AFTER)
    shares = {name: sum(tokens for _, tenant, tokens in vendor.calls if tenant == name)
              for name, _, _ in WORKERS}
    print(shares)
    assert shares["acme"] > shares["initech"] and shares["globex"] > shares["initech"] / 2
