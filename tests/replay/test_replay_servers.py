"""Logs as the real nginx, Caddy and HAProxy write them."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import time

AGENT = 'an "agent" \\ é'
REQUESTS = [("127.0.0.2", "GET", "/a?x=1")] * 5 + [("127.0.0.3", "POST", "/b%20c")] * 2

NGINX_FORMAT = '$msec $remote_addr $request_method $host$request_uri "$http_user_agent"'
NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    log_format own '%s';
    log_format json escape=json '{"time":"$time_iso8601","remote_addr":"$remote_addr",'
                                '"request":"$request","http_user_agent":"$http_user_agent"}';
    access_log combined.log; access_log own.log own; access_log json.log json;
    server { listen 127.0.0.1:PORT; return 200; }
}""" % NGINX_FORMAT

CADDY = """
{
    admin off
    auto_https off
}
:PORT {
    bind 127.0.0.1
    log {
        output file caddy.log
    }
    respond 200
}"""

HAPROXY = """
global
    log stdout format rfc3164 local0
frontend web
    mode http
    log global
    option httplog
    option dontlognull
    timeout client 60s
    bind 127.0.0.1:PORT
    capture request header Host len 40
    http-request return status 200
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def send_requests(port):
    for source, method, target in REQUESTS:
        client = http.client.HTTPConnection("127.0.0.1", port, 60, (source, 0))
        with contextlib.closing(client):
            client.request(method, target, headers={"User-Agent": AGENT.encode()})
            assert client.getresponse().status == 200


def serve(folder, config, command, last_log):
    """Runs a server until it has logged the requests. Its standard output goes to out.log."""
    program = shutil.which(command[0], path=os.environ["PATH"] + ":/usr/sbin")
    assert program, f"{command[0]} is not installed; run scripts/setup.sh"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    (folder / "config").write_text(config.replace("PORT", str(port)))
    environment = {"HOME": str(folder), "TZ": "UTC"}

    def listens():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (folder / "out.log").open("w") as out, subprocess.Popen(
            [program, *command[1:]], cwd=folder, env=environment, stdout=out) as server:
        try:
            wait_until(listens)
            send_requests(port)
            wait_until(lambda: (folder / last_log).read_bytes().count(b"\n") >= len(REQUESTS))
        finally:
            server.kill()


def check(replay, log, name, *flags, has_agent=True):
    rules = [{"name": "ip", "key": "ip", "limit": "3/day"},
             {"name": "route", "match": {"method": "POST", "path": "/b c"}, "limit": "9/day"},
             {"name": "agent", "match": {"user_agent": AGENT}, "limit": "9/day"}]
    policy = replay.save("policy.yaml", json.dumps({"rules": rules}))
    report = replay.json(policy, log, *flags)
    assert (report["logs"][0]["format"], report["skipped"]) == (name, 0)
    assert [(key["key"], key["allowed"], key["denied"]) for key in report["worst_keys"]] == [
        ("ip=127.0.0.2", 3, 2), ("ip=127.0.0.3", 2, 0)]
    assert [rule["requests"] for rule in report["rules"]] == [7, 2, 7 * has_agent]
    recent = {time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() - 60 * i)) for i in range(9)}
    assert report["start"][:16] in recent


def test_nginx(replay):
    serve(replay.folder, NGINX, ["nginx", "-p", ".", "-c", "config", "-e", "stderr"], "json.log")
    check(replay, "combined.log", "combined")
    check(replay, "json.log", "json")
    check(replay, "own.log", "custom", "--nginx-format", NGINX_FORMAT)


def test_caddy(replay):
    serve(replay.folder, CADDY, ["caddy", "run", "--adapter", "caddyfile", "--config", "config"],
          "caddy.log")
    check(replay, "caddy.log", "json")


def test_haproxy(replay):
    serve(replay.folder, HAPROXY, ["haproxy", "-db", "-f", "config"], "out.log")
    check(replay, "out.log", "haproxy", has_agent=False)
