"""Real Redis servers on loopback: alone, behind Sentinels or as a Cluster.

Each class is a context manager that keeps its files under the given folder, and has a `url`.
Failovers happen only when a test asks, so that a loaded machine starts none.
"""

import contextlib
import select
import signal
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import redis
from harness import PATIENCE_SECONDS, freeze, until

HOST = "127.0.0.1"
SLOT_COUNT = 16384
NEVER_MS = 600_000


def eventually(condition):
    """Like `until`, but an error from Redis only means not yet."""
    def attempt():
        with contextlib.suppress(redis.RedisError):
            return condition()
    return until(attempt)


class Certificates:
    """An authority, and one certificate that it signed, good for servers and for clients."""

    def __init__(self, folder, names=f"DNS:localhost,IP:{HOST}"):
        folder = Path(tempfile.mkdtemp(dir=folder))
        self.ca_file, ca_key, self.cert_file, self.key_file = (
            folder / name for name in ("ca.pem", "ca.key", "cert.pem", "cert.key"))
        self._issue("authority", self.ca_file, ca_key)
        self._issue("redis", self.cert_file, self.key_file, "-CA", self.ca_file, "-CAkey", ca_key,
                    "-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE")

    @staticmethod
    def _issue(name, cert_file, key_file, *flags):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", f"/CN={name}",
                        "-out", cert_file, "-keyout", key_file, *flags],
                       check=True, capture_output=True)


class Redis(contextlib.ExitStack):
    """One redis-server, with `config` as further lines of its configuration.

    `client` is a redis-py client for the test's own use. With `tls`, the port speaks only TLS.
    """

    def __init__(self, folder, *config, password=None, tls=None, flags=()):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        # The path of a socket must be short.
        self.socket_path = f"{self.enter_context(tempfile.TemporaryDirectory())}/redis.sock"
        self.port = self._reserve_port()
        self.url = (f"rediss://{HOST}:{self.port}?ca_file={tls.ca_file}" if tls
                    else f"redis://{HOST}:{self.port}")
        lines = [f"bind {HOST} -::1", f"port {self.port}", f"unixsocket {self.socket_path}",
                 'save ""', "repl-diskless-sync-delay 0"]
        if "cluster-enabled yes" in config:
            self.bus_port = self._reserve_port()
            lines.append(f"cluster-port {self.bus_port}")
        if password:
            lines.append(f'requirepass "{password}"')
        if tls:
            lines += ["port 0", f"tls-port {self.port}", f"tls-cert-file {tls.cert_file}",
                      f"tls-key-file {tls.key_file}", f"tls-ca-cert-file {tls.ca_file}",
                      "tls-auth-clients no", "tls-replication yes", "tls-cluster yes"]
        (self.folder / "redis.conf").write_text("\n".join([*lines, *config, ""]))
        self._command = ["redis-server", self.folder / "redis.conf", *flags]
        self.client = self.enter_context(self.connect(password=password))
        self.callback(self.client.connection_pool.disconnect)
        self.callback(self.stop)
        try:
            self.start()
        except BaseException:
            self.close()
            raise

    def _reserve_port(self):
        """A socket that does not listen keeps the port from others, even during a restart."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        return holder.getsockname()[1]

    def connect(self, **options):
        return redis.Redis(unix_socket_path=self.socket_path, socket_timeout=PATIENCE_SECONDS,
                           **options)

    def command(self, *words):
        """Runs any command, and returns its reply as Redis sent it."""
        return self.client.execute_command(str(words[0]).encode(), *words[1:])

    def start(self):
        log_path = self.folder / "redis.log"
        with log_path.open("ab") as log:
            self.process = subprocess.Popen(self._command, cwd=self.folder, stdout=log, stderr=log)

        def is_ready():
            assert self.process.poll() is None, log_path.read_text()
            with socket.socket(socket.AF_UNIX) as probe:
                return probe.connect_ex(self.socket_path) == 0 and self.client.ping()
        eventually(is_ready)

    def stop(self):
        """Kills it, as a crash would."""
        self.process.kill()
        self.process.wait()
        self.client.connection_pool.disconnect()

    def restart(self):
        self.stop()
        self.start()

    @property
    def is_running(self):
        return self.process.poll() is None

    @contextlib.contextmanager
    def paused(self):
        freeze(self.process)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def await_replication(self):
        """Waits until a replica has all that this master holds now."""
        until(lambda: self.client.info("replication").get("slave0", {}).get("state") == "online")
        self.client.publish("mark", "")  # WAIT counts from the connection's own last write
        assert self.client.wait(1, PATIENCE_SECONDS * 1000) >= 1

    def keys_without_expiry(self):
        return [key for key in self.client.scan_iter(count=1000) if self.client.pttl(key) == -1]


class Sentinels(contextlib.ExitStack):
    """A `master`, its `replica`, and `sentinels` that know them by the name "main"."""

    def __init__(self, folder, count=1, password=None, sentinel_password=None, tls=None):
        super().__init__()
        with contextlib.ExitStack() as started:
            login = [f'masterauth "{password}"'] if password else []
            self.master = started.enter_context(Redis(folder, *login, password=password, tls=tls))
            self.replica = started.enter_context(Redis(
                folder, *login, f"replicaof {HOST} {self.master.port}", password=password, tls=tls))
            config = [f"sentinel monitor main {HOST} {self.master.port} {count // 2 + 1}",
                      f"sentinel down-after-milliseconds main {NEVER_MS}",
                      f"sentinel known-replica main {HOST} {self.replica.port}",
                      *([f'sentinel auth-pass main "{password}"'] if password else [])]
            self.sentinels = [
                started.enter_context(Redis(folder, *config, password=sentinel_password, tls=tls,
                                            flags=["--sentinel"])) for _ in range(count)]
            self.push(started.pop_all())
        self.hosts = ",".join(f"{HOST}:{sentinel.port}" for sentinel in self.sentinels)
        self.url = f"redis+sentinel://{self.hosts}/main"

    def fail_over(self, kill=False, lagging=False):
        """Has the first running Sentinel promote the replica. The two servers swap names."""
        if not lagging:
            self.master.await_replication()
        sentinel = next(sentinel for sentinel in self.sentinels if sentinel.is_running)
        if kill:
            self.master.stop()
        eventually(lambda: sentinel.command("SENTINEL", "FAILOVER", "main"))
        self.master, self.replica = self.replica, self.master
        until(lambda: int(sentinel.command("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")[1])
              == self.master.port)


class Cluster(contextlib.ExitStack):
    """`masters` that share the slots evenly. The first may have a `replica`."""

    def __init__(self, folder, count=3, has_replica=False, config=(), password=None, tls=None):
        super().__init__()
        config = ["cluster-enabled yes", f"cluster-node-timeout {NEVER_MS}",
                  "cluster-allow-replica-migration no",
                  *([f'masterauth "{password}"'] if password else []), *config]
        with contextlib.ExitStack() as started:
            self.nodes = [started.enter_context(Redis(folder, *config, password=password, tls=tls))
                          for _ in range(count + has_replica)]
            self.masters = self.nodes[:count]
            self.replica = self.nodes[-1] if has_replica else None
            self._form()
            self.push(started.pop_all())
        self.url = self.masters[0].url
        self._login = ["AUTH", password] if password else []

    def _form(self):
        count = len(self.masters)
        for index, node in enumerate(self.nodes):
            node.id = node.command("CLUSTER", "MYID")
            node.command("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            if index < count:
                node.command("CLUSTER", "ADDSLOTSRANGE", index * SLOT_COUNT // count,
                             (index + 1) * SLOT_COUNT // count - 1)
            for other in self.nodes[:index]:
                node.command("CLUSTER", "MEET", HOST, other.port, other.bus_port)
        if self.replica:
            eventually(lambda: self.replica.command("CLUSTER", "REPLICATE", self.masters[0].id))
            until(lambda: all(b"slave" in node.command("CLUSTER", "NODES") for node in self.nodes))
        ready = {b"cluster_state:ok", b"cluster_slots_ok:%d" % SLOT_COUNT}
        until(lambda: all(ready <= set(node.command("CLUSTER", "INFO").split())
                          for node in self.nodes))

    def owner(self, slot):
        ranges = self.masters[0].command("CLUSTER", "SLOTS")
        port = next(master[1] for first, last, master, *_ in ranges if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    @contextlib.contextmanager
    def moving_slot(self, slot):
        """Moves a slot to another master. Inside, its keys have gone over but the slot has not."""
        source = self.owner(slot)
        target = next(master for master in self.masters if master is not source)
        target.command("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
        source.command("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
        while keys := source.command("CLUSTER", "GETKEYSINSLOT", slot, 100):
            source.command("MIGRATE", HOST, target.port, "", 0, PATIENCE_SECONDS * 1000,
                           *self._login, "KEYS", *keys)
        yield target
        for master in sorted(self.masters, key=lambda master: master is not target):
            master.command("CLUSTER", "SETSLOT", slot, "NODE", target.id)

    def fail_over(self, kill=False):
        """Promotes the replica of the first master. The two servers swap names."""
        self.masters[0].await_replication()
        if kill:
            self.masters[0].stop()
        self.promote_replica(*(["TAKEOVER"] if kill else []))

    def promote_replica(self, *options):
        self.replica.command("CLUSTER", "FAILOVER", *options)
        self.masters[0], self.replica = self.replica, self.masters[0]
        # With this node timeout Redis never repeats a failed election. The old master stays
        # paused for longer than this, so the takeover loses no write.
        give_up_at = time.monotonic() + 2

        def is_promoted():
            return self.masters[0].command("ROLE")[0] == b"master"

        until(lambda: is_promoted() or time.monotonic() > give_up_at)
        if not is_promoted():
            self.masters[0].command("CLUSTER", "FAILOVER", "TAKEOVER")
        until(is_promoted)

    def keys_without_expiry(self):
        return [key for master in self.masters for key in master.keys_without_expiry()]


class Relay(contextlib.ExitStack):
    """Passes TCP connections on to a server, and can lose or delay replies as a network would."""

    def __init__(self, server):
        super().__init__()
        self._target = (HOST, server.port)
        self._listener = self.enter_context(socket.create_server((HOST, 0)))
        self.port = self._listener.getsockname()[1]
        self.url = f"redis://{HOST}:{self.port}"
        self.rewrite = lambda data: data  # in both directions; an empty result hangs up
        self._loss = None
        self._is_holding = False
        self._peers, self._clients, self._doomed = {}, set(), {}
        self._stopping = threading.Event()
        thread = threading.Thread(target=self._run)
        thread.start()
        self.callback(thread.join)
        self.callback(self._stopping.set)

    def lose_reply(self, to=b"EVALSHA", hang_up=True):
        """The next request that holds those bytes reaches the server, but no more replies come
        back on its connection, which ends or else stays silent. Returns an event for the loss."""
        lost = threading.Event()
        self._loss = (to, hang_up, lost)
        return lost

    @contextlib.contextmanager
    def holding_replies(self):
        """Inside, requests reach the server but its replies wait."""
        self._is_holding = True
        try:
            yield
        finally:
            self._is_holding = False

    def _run(self):
        while not self._stopping.is_set():
            ends = [end for end in self._peers if end in self._clients or not self._is_holding]
            for ready in select.select([self._listener, *ends], [], [], 0.02)[0]:
                if ready is self._listener:
                    self._accept()
                elif ready in self._peers and (ready in self._clients or not self._is_holding):
                    self._pass_on(ready)
        for end in self._peers:
            end.close()

    def _accept(self):
        client = self._listener.accept()[0]
        try:
            server = socket.create_connection(self._target)
        except OSError:
            client.close()
            return
        for end in client, server:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._peers |= {client: server, server: client}
        self._clients.add(client)

    def _pass_on(self, source):
        peer = self._peers[source]
        with contextlib.suppress(OSError):
            data = self.rewrite(source.recv(1 << 16))
            if source in self._clients and self._loss and self._loss[0] in data:
                self._doomed[peer], self._loss = self._loss, None
            if data and source not in self._doomed:
                peer.sendall(data)
                return
            if data:
                _, hang_up, lost = self._doomed[source]
                lost.set()
                if not hang_up:
                    return
        for end in source, peer:
            del self._peers[end]
            end.close()
