"""Several workers on a real server and a real Redis. Only lower bounds on time are asserted."""

import select
import socket
import tempfile
import time

import pytest
from harness import PATIENCE_SECONDS, launcher
from redis_servers import Certificates, Redis

TOKEN = "s3cret"
POLICY = """
rules:
  - {name: even, match: {key: even}, key: [key], algorithm: leaky_bucket, limit: 50/s}
  - {name: small, match: {key: small}, key: [key], limit: 100/s, burst: 3}
  - {name: scarce, match: {key: scarce}, key: [key], limit: 100/s, burst: 2}
  - {name: quota, match: {key: "quota*"}, key: [key], limit: 25/400d}
  - {name: none, match: {key: none}, key: [key], limit: 0/s}
  - {name: vendor, match: {key: "vendor*"}, key: [key], limit: 1000/s}
"""


def resp_url(server, scheme="redis"):
    return f"{scheme}://" + server.await_log(r"serving the Redis protocol on (?:\w+://)?(\S+)")[1]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as started:
        yield started


@pytest.fixture(scope="module")
def server(program, tmp_path_factory):
    with launcher(program, tmp_path_factory.mktemp("server")) as launch:
        yield launch("--resp", "127.0.0.1:0", policy=POLICY)


@pytest.fixture(params=["redis", "resp"])
def queue(request, store, server):
    """The flags of each way in which LIMIT is for all workers together."""
    return ["--redis", store.url] if request.param == "redis" else ["--server", resp_url(server)]


def lines(count):
    return b"".join(b"%d\n" % number for number in range(count))


def seconds_for(workers, data):
    """Gives each worker the data. The clock starts once all are up and have passed one unit."""
    for worker in workers:
        worker.stdin.write(b"\n")
    for worker in workers:
        worker.await_bytes(worker.stdout, b"\n")
    start = time.monotonic()
    for worker in workers:
        worker.stdin.write(data)
    for worker in workers:
        assert worker.finish() == (0, data, "")
    return time.monotonic() - start


def test_workers_share_lines(pace, queue):
    workers = [pace(limit, "--key", "lines", *queue) for limit in ("50/s", "50/s", "3000/min")]
    assert seconds_for(workers, lines(7)) >= 20 / 50


def test_workers_share_bytes(pace, queue):
    workers = [pace("--bytes", "300kB/s", "--key", "bytes", *queue) for _ in range(3)]
    last_turn_s = 0.01
    assert seconds_for(workers, b"x" * 40_000) >= 0.4 - last_turn_s


def test_a_burst_is_for_all_workers_together(pace, queue):
    flags = ["1/h", "--burst", "3", *queue]
    assert pace(*flags, "--key", "burst").finish(b"a\nb\n") == (0, b"a\nb\n", "")
    second = pace(*flags, "--key", "burst")
    second.stdin.write(b"c\nd\n")
    second.await_bytes(second.stdout, b"c\n")
    assert pace(*flags, "--key", "another").finish(lines(3)) == (0, lines(3), "")
    second.terminate()
    assert second.finish()[1] == b""


@pytest.mark.parametrize("way", ["redis", "resp", "http"])
def test_a_busy_worker_starves_no_other(pace, store, server, way):
    place = {"redis": ["--redis", store.url], "resp": ["--server", resp_url(server)],
             "http": ["--server", server.address]}[way]
    busy, other = (pace("100/s", "--key", "scarce", *place) for _ in range(2))
    busy.stdin.write(b"\n" * 200 * PATIENCE_SECONDS)
    busy.await_bytes(busy.stdout, b"\n" * 5)
    assert other.finish(lines(10)) == (0, lines(10), "")
    assert busy.poll() is None


def test_over_http_the_policy_limits_all(pace, server):
    workers = [pace("50/s", "--key", "even", "--server", server.address) for _ in range(3)]
    assert seconds_for(workers, lines(7)) >= 20 / 50


def test_over_http_the_limit_caps_the_worker_and_each_line_costs_one(pace, server):
    worker = pace("50/s", "--key", "quota a&b", env={"RATION_SERVER": server.address})
    made_up_s = 0.025
    assert seconds_for([worker], lines(11)) >= 10 / 50 - made_up_s
    assert server.remaining("key=quota+a%26b") == 25 - 12


def test_a_pause_holds_a_worker_until_it_ends(pace, server):
    worker = pace("1M/s", "--key", "vendor", "--server", server.address)
    worker.stdin.write(b"\n")
    worker.await_bytes(worker.stdout, b"\n")
    start = time.monotonic()
    assert server.post("/v1/pause", "key=vendor&rules=vendor&duration=0.3").json["allowed"]
    worker.stdin.write(lines(20))
    worker.await_bytes(worker.stdout, b"0\n")
    assert time.monotonic() - start >= 0.3
    assert worker.finish() == (0, lines(20)[2:], "")


def test_a_worker_that_starts_in_a_pause_waits_until_it_is_lifted(pace, server):
    server.post("/v1/pause", "key=vendor2&rules=vendor&duration=1h")
    worker = pace("1M/s", "--key", "vendor2", "--server", server.address)
    worker.stdin.write(lines(5))
    assert not select.select([worker.stdout], [], [], 0.2)[0]
    server.post("/v1/reset", "key=vendor2&rules=vendor")
    assert worker.finish() == (0, lines(5), "")


def test_turns_shrink_to_fit_the_policy(pace, server):
    worker = pace("1M/s", "--key", "small", "--server", server.address)
    assert seconds_for([worker], lines(23)) >= 20 / 100


def test_a_quota_is_used_to_its_end_and_no_further(pace, server):
    worker = pace("1M/s", "--key", "quota", "--server", server.address)
    worker.stdin.write(lines(100))
    assert worker.await_bytes(worker.stdout, b"24\n") == lines(25)
    worker.terminate()
    assert (worker.finish()[1], server.remaining("key=quota")) == (b"", 0)


def test_a_mistake_ends_it_before_it_reads(pace, server, store, tmp_path):
    (tmp_path / "lines").write_text("a\n")
    for key, url, message in [("none", server.address, "lets nothing through"),
                              ("unknown", server.address, "no rule of"),
                              ("k", f"{server.address}/wrong", "status 404"),
                              ("k", server.address.replace("http", "redis"), "--resp address"),
                              ("k", store.url, "for Redis itself, use --redis")]:
        with (tmp_path / "lines").open("rb", buffering=0) as source:
            code, output, errors = pace("1/s", "--key", key, "--server", url, stdin=source).finish()
            assert (code, output, source.tell()) == (2, b"", 0)
        assert message in errors


def test_a_redis_that_turns_the_login_down_ends_the_run(pace, serve, tmp_path):
    not_redis = resp_url(serve("--limit", "1k/s", "--resp", "127.0.0.1:0", policy=None))
    with Redis(tmp_path, password=TOKEN) as locked:
        for url, cause in [(locked.url, "wants a password"), (not_redis, "unknown command"),
                           (locked.url.replace("//", "//:wrong@"), "refused the user")]:
            code, output, errors = pace("1k/s", "--key", "k", "--redis", url).finish(b"a\n")
            assert (code, output) == (2, b"") and cause in errors


def test_a_certificate_that_redis_or_the_worker_does_not_trust_ends_the_run(pace, tmp_path):
    tls, other = Certificates(tmp_path), Certificates(tmp_path, names="DNS:elsewhere.example")

    def run(url):
        return pace("1k/s", "--key", "k", "--redis", url).finish(b"a\n")
    with Redis(tmp_path, tls=tls) as store, Redis(tmp_path, tls=other) as misnamed:
        assert run(store.url) == (0, b"a\n", "")
        for url, cause in [(store.url.partition("?")[0], "self-signed certificate"),
                           (misnamed.url, "mismatch")]:
            code, output, errors = run(url)
            assert (code, output) == (2, b"") and cause in errors
        store.command("CONFIG", "SET", "tls-auth-clients", "yes")
        code, output, errors = run(store.url)
        assert (code, output) == (2, b"") and "certificate required" in errors


def test_a_token_and_tls(pace, serve, tmp_path):
    tls = Certificates(tmp_path)
    server = serve("--limit", "1k/s", "--resp", "127.0.0.1:0", "--token", TOKEN,
                   "--tls-cert", tls.cert_file, "--tls-key", tls.key_file, policy=None)

    def run(url, *flags):
        return pace("1k/s", "--key", "k", "--server", url, *flags).finish(b"a\nb\n")
    for url in server.address, resp_url(server, "rediss"):
        assert run(url, "--token", TOKEN, "--ca-file", tls.ca_file) == (0, b"a\nb\n", "")
        assert run(url, "--token", "wrong", "--ca-file", tls.ca_file)[:2] == (2, b"")
        code, _, errors = run(url, "--token", TOKEN)
        assert code == 2 and "TLS failed" in errors
    whole = resp_url(server, "rediss").replace("//", f"//:{TOKEN}@") + f"/3?ca_file={tls.ca_file}"
    assert run(whole) == (0, b"a\nb\n", "")


def assert_outage_loses_nothing(worker, stop, start):
    worker.stdin.write(b"before\n")
    worker.await_bytes(worker.stdout, b"before\n")
    stop()
    worker.stdin.write(lines(5))
    worker.await_bytes(worker.stderr, b"; holding the input and retrying\n")
    assert not select.select([worker.stdout], [], [], 0)[0]
    start()
    code, output, errors = worker.finish()
    assert (code, output) == (0, lines(5))
    assert errors.endswith("ration pace: the shared limit answers again; going on\n")


def test_redis_goes_down(pace, tmp_path):
    with Redis(tmp_path) as store:
        worker = pace("1k/s", "--key", "k", "--redis", store.url)
        assert_outage_loses_nothing(worker, store.stop, store.start)


@pytest.mark.parametrize("way", ["http", "resp"])
def test_the_redis_behind_the_server_goes_down(pace, serve, tmp_path, way):
    with Redis(tmp_path) as store:
        server = serve("--limit", "1k/s", "--resp", "127.0.0.1:0", "--redis", store.url,
                       "--redis-timeout", "5s", policy=None)
        url = server.address if way == "http" else resp_url(server)
        assert_outage_loses_nothing(pace("1k/s", "--key", "k", "--server", url),
                                    store.stop, store.start)


def test_a_worker_waits_for_a_server_that_starts_without_its_redis(pace, serve, tmp_path):
    with Redis(tmp_path) as store:
        store.stop()
        server = serve("--resp", "127.0.0.1:0", "--redis", store.url, "--redis-timeout", "5s")
        worker = pace("1/h", "--key", "k", "--server", resp_url(server))
        assert b"for want of Redis" in worker.await_bytes(worker.stderr, b"retrying\n")
        store.start()
        assert worker.finish(b"a\n")[:2] == (0, b"a\n")


@pytest.mark.parametrize("scheme, other", [("http", "resp"), ("resp", "http")])
def test_the_server_goes_down(pace, serve, scheme, other):
    with socket.socket() as holder:  # keeps the port from others while the server is down
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]

        def start():
            return serve("--limit", "1k/s", f"--{scheme}", f"127.0.0.1:{port}",
                         f"--{other}", "127.0.0.1:0", policy=None)
        url = f"{scheme.replace('resp', 'redis')}://127.0.0.1:{port}"
        server = start()
        assert_outage_loses_nothing(pace("1k/s", "--key", "k", "--server", url), server.kill, start)


def test_a_closed_pipe_ends_it_during_an_outage(pace):
    with tempfile.TemporaryDirectory() as folder:
        worker = pace("1/s", "--key", "k", "--server", f"unix:{folder}/absent")
        worker.await_bytes(worker.stderr, b"retrying\n")
        worker.stdout.close()
        assert (worker.wait(PATIENCE_SECONDS), worker.stderr.read()) == (0, b"")
