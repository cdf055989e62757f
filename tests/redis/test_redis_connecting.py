"""Each kind of URL, and what the log says when one leads nowhere."""

import re
import socket
import uuid
import subprocess

import pytest
from harness import PATIENCE_SECONDS, environment, until
from redis_servers import Certificates, Cluster, Redis, Relay, Sentinels
from redis_traffic import POLICY, await_service, charges, fell_back

PASSWORD = "hunter2/@:?#%"
ENCODED = "hunter2%2F%40%3A%3F%23%25"


def assert_shares(server, client):
    await_service(server)
    before, user = set(client.keys("ration:*")), uuid.uuid4().hex
    assert not fell_back(server, user, "check")
    assert charges(server, [user]) == {user: 1}
    assert set(client.keys("ration:*")) - before
    assert "hunter" not in server.log


def assert_refused(server, reason):
    server.await_log(f"warning .* is unavailable: .*{reason}")
    assert fell_back(server)
    assert "hunter" not in server.log


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("url", [
    "redis://127.0.0.1:{port}", "redis://localhost:{port}/0", "unix://{socket_path}",
    pytest.param("redis://[::1]:{port}", marks=pytest.mark.skipif(not has_ipv6(), reason="no ::1")),
])
def test_addresses(serve, store, url):
    server = serve(url.format(**vars(store)))
    assert_shares(server, store.client)
    assert "warning" not in server.log


@pytest.mark.parametrize("url", ["redis://127.0.0.1:{port}/3", "unix://{socket_path}?db=3"])
def test_databases(serve, store, url):
    with store.connect(db=3) as client:
        assert_shares(serve(url.format(**vars(store))), client)
        client.connection_pool.disconnect()
    assert store.client.dbsize() == 0


def test_a_database_that_does_not_exist(serve, store):
    assert_refused(serve(f"{store.url}/99"), "refused SELECT: ERR DB index is out of range")
    assert store.client.dbsize() == 0


def test_passwords(serve, tmp_path):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    with Redis(tmp_path, password=PASSWORD) as store:
        host = f"127.0.0.1:{store.port}"
        assert_shares(serve(f"redis://:{ENCODED}@{host}"), store.client)
        assert_shares(serve(f"redis://{host}?password_file={tmp_path}/password"), store.client)
        assert_refused(serve(f"redis://:hunter3@{host}"), "refused the user or the password")
        assert_refused(serve(store.url), "wants a password")


def test_a_user_who_may_do_nothing_dangerous(serve, store):
    store.command("ACL", "SETUSER", "app", "on", f">{PASSWORD}", "~ration:*", "&ration:*", "+@all",
                  "-@dangerous")
    server = serve(f"redis://app:{ENCODED}@127.0.0.1:{store.port}")
    assert_shares(server, store.client)
    assert "warning" not in server.log
    assert {entry["object"] for entry in store.client.acl_log()} == {"info"}


def test_a_user_who_may_not_run_scripts(serve, store):
    store.command("ACL", "SETUSER", "app", "on", ">hunter2", "~*", "+@all", "-@scripting")
    assert_refused(serve(f"redis://app:hunter2@127.0.0.1:{store.port}"), "SCRIPT LOAD: NOPERM")


@pytest.mark.parametrize("config, reason", [
    ("", "the server has none"),
    ('rename-command AUTH ""', "refused the user or the password"),  # Redis quotes the arguments
])
def test_a_password_that_redis_has_no_use_for(serve, tmp_path, config, reason):
    with Redis(tmp_path, config) as store:
        assert_refused(serve(f"redis://:hunter2@127.0.0.1:{store.port}"), reason)


def test_tls_checks_the_authority_and_the_name(serve, tmp_path, certificates):
    with Redis(tmp_path, tls=certificates) as store:
        url = f"rediss://localhost:{store.port}"
        assert_shares(serve(f"{url}?ca_file={certificates.ca_file}"), store.client)
        assert_refused(serve(store.url), "TLS failed: IP address mismatch")
        assert_refused(serve(url), "TLS failed: .*certificate")
    other = Certificates(tmp_path, "DNS:cache.example,IP:127.0.0.1")
    with Redis(tmp_path, tls=other) as store:
        assert_shares(serve(store.url), store.client)
        assert_refused(serve(f"rediss://localhost:{store.port}?ca_file={other.ca_file}"),
                       "TLS failed: hostname mismatch")


def test_tls_with_a_client_certificate(serve, tmp_path, certificates):
    with Redis(tmp_path, "tls-auth-clients yes", tls=certificates) as store:
        url = f"rediss://localhost:{store.port}?ca_file={certificates.ca_file}"
        assert_shares(
            serve(f"{url}&cert_file={certificates.cert_file}&key_file={certificates.key_file}"),
            store.client)
        assert_refused(serve(url), "")


def test_sentinels_with_tls_and_passwords(serve, tmp_path, certificates):
    with Sentinels(tmp_path, password=PASSWORD, sentinel_password="hunter4",
                   tls=certificates) as group:
        start = f"rediss+sentinel://:{ENCODED}@localhost:{group.sentinels[0].port}"
        query = f"?ca_file={certificates.ca_file}"
        login = "&sentinel_user=default&sentinel_password=hunter4"
        assert_shares(serve(f"{start}/main{query}{login}"), group.master.client)
        assert_refused(serve(f"{start}/main{query}"), "no sentinel_password")
        assert_refused(serve(f"{start}/other{query}{login}"), "knows no master")


def test_an_announced_address_needs_a_certificate_for_it_or_the_urls_name(serve, tmp_path,
                                                                          certificates):
    other = Certificates(tmp_path, "DNS:cache.example")
    both = tmp_path / "both.pem"
    both.write_text(certificates.ca_file.read_text() + other.ca_file.read_text())
    with (Redis(tmp_path, tls=other) as master,
          Redis(tmp_path, f"sentinel monitor main 127.0.0.1 {master.port} 1", tls=certificates,
                flags=["--sentinel"]) as sentinel):
        assert_refused(serve(f"rediss+sentinel://localhost:{sentinel.port}/main?ca_file={both}"),
                       "TLS failed: IP address mismatch")


def test_the_wrong_kind_of_server(serve, tmp_path):
    with Sentinels(tmp_path) as group:
        assert_refused(serve(group.replica.url), "it is a replica")
        assert_refused(serve(group.sentinels[0].url), "it is a Sentinel")
        assert_refused(serve(f"redis+sentinel://127.0.0.1:{group.master.port}/main"),
                       "it is not a Sentinel")


def test_a_replica_that_calls_itself_a_slave(serve, store):
    with Relay(store) as relay:
        relay.rewrite = lambda data: data.replace(b"$6\r\nmaster", b"$5\r\nslave")
        assert_refused(serve(relay.url), "it is a replica")


def test_a_proxy_that_hangs_up_on_what_it_does_not_know(serve, store):
    with Relay(store) as relay:
        relay.rewrite = lambda data: b"" if re.search(b"\n(HELLO|INFO)\r", data) else data
        assert_shares(serve(relay.url), store.client)
        relay.rewrite = lambda data: b"" if b"\nTIME\r" in data else data
        assert_refused(serve(relay.url), "a proxy must pass on TIME .* twemproxy")


def test_no_proxy_is_blamed_for_a_redis_that_has_gone(serve, store):
    def hang_up(data):
        attempts.append(data)
        return b""

    attempts = []
    with Relay(store) as relay:
        server = serve(relay.url)
        await_service(server)
        relay.rewrite = hang_up
        until(lambda: fell_back(server) and sum(b"\nTIME\r" in data for data in attempts) > 3)
        assert "is unavailable" in server.log and "proxy" not in server.log


def test_a_cluster_with_tls_that_keeps_its_map_to_itself(serve, tmp_path, certificates):
    with Cluster(tmp_path, count=2, config=["user app on >hunter2 ~* +@all -cluster"],
                 tls=certificates) as cluster:
        server = serve(f"rediss://app:hunter2@localhost:{cluster.masters[0].port}"
                       f"?ca_file={certificates.ca_file}")
        await_service(server)
        assert not any(fell_back(server, user, "check") for user in range(40))
        assert all(master.client.dbsize() > 1 for master in cluster.masters)


@pytest.mark.parametrize("size, policy, count", [
    ("1gb", "volatile-lru", 1), ("0", "volatile-lru", 0), ("1gb", "noeviction", 0)])
def test_one_warning_if_redis_may_evict(serve, tmp_path, size, policy, count):
    with Redis(tmp_path, f"maxmemory {size}", f"maxmemory-policy {policy}") as store:
        server = serve(store.url)
        await_service(server)
        store.restart()
        server.await_log("(?s)is unavailable.*is available")
        assert server.log.count("may evict keys") == count


@pytest.mark.parametrize("url, message", [
    ("redis://app:hunter/2@localhost", "write / as %2F"),
    ("redis://app:hunter2", "port"),
    ("rediss://:hunter2@localhost?ca_file=absent.pem", "absent.pem .*: No such file"),
])
def test_a_wrong_url_stops_the_start(program, tmp_path, url, message):
    (tmp_path / "policy.yaml").write_text(POLICY)
    result = subprocess.run(
        [program, "serve", "policy.yaml", "--http", "127.0.0.1:0", "--redis", url], cwd=tmp_path,
        capture_output=True, text=True, timeout=PATIENCE_SECONDS, env=environment(), check=False)
    assert result.returncode == 2
    assert re.search(message, result.stderr)
    assert "hunter" not in result.stdout + result.stderr
