"""Events are logged, and posted with a signature until the receiver takes them."""

import base64
import http.server
import json
import subprocess
import threading
from pathlib import Path

import pytest
from harness import PATIENCE_SECONDS, post, until
from lineage import Lineage
from plan_peer import DURABLE
from table_peer import run

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(http.server.ThreadingHTTPServer):
    """Answers with `status`, once `awake` is set. Each post has its path, headers and body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts, self.status, self.awake = [], 204, threading.Event()
        self.awake.set()

    def handle_error(self, request, client_address):
        """The sender may have gone."""

    def events(self, status=204):
        return [json.loads(each["body"])["data"] for each in self.posts if each["status"] == status]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        status = self.server.status
        self.server.posts.append({
            "path": self.path, "status": status,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "body": self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()})
        self.server.awake.wait(PATIENCE_SECONDS)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.awake.set()
        server.shutdown()
        thread.join()


def verify(sent, secret=SECRET):
    return subprocess.run(["node", Path(__file__).with_name("verify_webhook.js")], text=True,
                          input=json.dumps(sent | {"secret": secret}), capture_output=True,
                          timeout=PATIENCE_SECONDS, check=False)


def test_each_share_is_posted_once_with_a_signature_that_holds(receiver, start, tmp_path):
    (tmp_path / "secret").write_text(f"\ufeff{SECRET}\r\n")
    node = start("--webhook", f"{receiver.url}/hook?token=sesame", "--webhook-secret-file",
                 tmp_path / "secret", env={"http_proxy": f"{receiver.url}/proxy"})
    node.enrol({"Öl <b>": {}})
    for _ in range(12):
        node.decide("check", "Öl <b>")
    until(lambda: len(receiver.posts) == 2 and node.metrics()["events_waiting"] == 0)

    [usage] = node.usage()
    for sent, share in zip(receiver.posts, [0.5, 1], strict=True):
        done = verify(sent)
        assert done.returncode == 0, done.stderr
        message = json.loads(done.stdout)
        assert (sent["path"], message["type"]) == ("/hook?token=sesame", "usage.share_reached")
        assert message["data"]["used"] >= 10 * share
        assert message["data"] | {"used": 10} == usage | {
            "id": sent["headers"]["webhook-id"], "rule": "quota", "share": share}
    assert "No matching signature" in verify(sent, "whsec_" + "A" * 32).stderr
    assert node.metrics()["events_total"] == node.server.log.count("share of a limit reached") == 2
    assert "sesame" not in node.server.log and "sk_live" not in node.server.log


@pytest.mark.parametrize("status", [307, 500])
def test_a_post_that_is_not_taken_is_sent_again_to_the_same_url(receiver, start, status):
    receiver.status = status
    node = start("--webhook", f"{receiver.url}/hook")
    node.enrol({"acme": {}})
    node.decide("check", "acme", cost=5)
    node.server.await_log(f"warning the webhook did not take .* it answered {status}")
    receiver.status = 204
    until(receiver.events)
    assert receiver.events() == receiver.events(status)[:1]
    assert {each["path"] for each in receiver.posts} == {"/hook"}
    assert node.metrics()["webhook_failures_total"] == len(receiver.events(status))


@pytest.mark.parametrize("kind", ["state", "redis", "cluster"])
def test_a_hung_receiver_delays_no_decision_and_a_crash_loses_no_event(
        receiver, start, store_flags, kind):
    flags = *store_flags(kind), "--webhook", receiver.url
    receiver.status = 500
    receiver.awake.clear()
    first = start(*flags, policy=DURABLE)
    accounts = [f"c{number}" for number in range(30)]
    first.enrol(dict.fromkeys(accounts, {}))
    for account in accounts:
        assert first.decide("check", account, cost=10)["allowed"]
        until(lambda: receiver.posts)
    assert first.metrics()["webhook_failures_total"] == 0
    first.server.kill()

    receiver.status = 204
    receiver.awake.set()
    start(*flags, policy=DURABLE)
    until(lambda: len({event["id"] for event in receiver.events()}) == 2 * len(accounts))
    named = {(event["attributes"]["account"], event["share"], event["id"])
             for event in receiver.events() + receiver.events(500)}
    assert sorted(each[:2] for each in named) == sorted(
        (account, share) for account in accounts for share in (0.5, 1))


def test_an_event_goes_on_through_an_upgrade(receiver, program, tmp_path):
    receiver.status = 500
    policy = "rules: [{name: all, algorithm: fixed_window, limit: 1/400d, notify_at: 100%}]"
    server = Lineage(program, tmp_path, ["--webhook", receiver.url], policy, {})
    try:
        server.address = server.await_log(r"listening on (\S+)\n")[1]
        server.ask(post("/v1/check"))
        until(lambda: receiver.posts)
        assert not server.upgrade()
        receiver.status = 204
        assert until(receiver.events)[0]["id"] == receiver.events(500)[0]["id"]
    finally:
        server.stop()


def test_a_reload_may_bring_the_first_notify_at(start, tmp_path):
    policy = "rules: [{name: all, algorithm: fixed_window, limit: 2/400d}]"
    node = start(policy=policy)
    node.server.post("/v1/check")
    (tmp_path / "policy.yaml").write_text(policy.replace("}", ", notify_at: [100%]}"))
    assert node.post("/v1/reload").status == 200
    node.server.post("/v1/check")
    node.server.await_log('share of a limit reached id="evt_.*" rule="all" share=1.0 .* used=2 ')


@pytest.mark.parametrize("flags, words", [
    (["--webhook", "ftp://127.0.0.1/sesame"], "begins with https://"),
    (["--webhook", "127.0.0.1/sesame"], "begins with https://"),
    (["--webhook", "http://127.0.0.1/", "--webhook-secret", "sesame"], "Base64 of 16 bytes"),
    (["--webhook-secret", SECRET], "needs --webhook")])
def test_a_wrong_flag_is_refused_without_being_quoted(program, flags, words):
    done = run(program, "serve", "--limit", "1/s", "--http", "127.0.0.1:0", *flags)
    assert done.returncode == 2 and words in done.stderr and "sesame" not in done.stderr
