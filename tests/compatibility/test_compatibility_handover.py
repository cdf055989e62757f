"""A real server takes over from a recorded one.

handover-1/ has the parcels that a server on policy.yaml sent to its successor; "use" holds the
snapshot. That server had charged 3 to ann under each rule, blocked bob, banned eve, and taken 2 of
a direct limit. The snapshot's clock offset is set to zero, so that time goes on from its moment
however long this machine has been up.
"""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

import recorded_tables
from harness import PATIENCE_SECONDS, Connection, environment, post
from resp_wire import Wire

HERE = Path(__file__).parent / "handover-1"
RULES = ["token_bucket", "leaky_bucket", "sliding_log", "sliding_window", "fixed_window",
         "concurrency"]


def send(channel, name, *sockets, folder=HERE):
    with (folder / name).open("rb") as parcel:
        socket.send_fds(channel, [b"\0"], [parcel.fileno(), *(each.fileno() for each in sockets)])


def hear(channel):
    [parcel] = socket.recv_fds(channel, 1, 1)[1]
    with os.fdopen(parcel, "rb") as file:
        return file.read().partition(b"\0")[0].decode()


@contextlib.contextmanager
def successor(program, folder):
    """A server that has taken over that folder's use. Gives its listeners' ports."""
    with contextlib.ExitStack() as stack:
        channel, theirs, arrivals, departures = map(stack.enter_context, [
            *socket.socketpair(type=socket.SOCK_SEQPACKET),
            *socket.socketpair(type=socket.SOCK_SEQPACKET)])
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        channel.settimeout(PATIENCE_SECONDS)
        server = stack.enter_context(subprocess.Popen(
            [program, "serve", folder / "policy.yaml"], pass_fds=[theirs.fileno()],
            env=environment({"RATION_UPGRADE_FD": str(theirs.fileno())})))
        stack.callback(server.kill)
        theirs.close()
        for listener in listeners:
            listener.setblocking(False)
        send(channel, "format")
        send(channel, "ports", arrivals, departures, *listeners)
        assert hear(channel) == "loaded"
        send(channel, "use", folder=folder)
        assert hear(channel) == "started"
        send(channel, "serve")
        yield [listener.getsockname()[1] for listener in listeners]


def test_recorded_tables_are_taken_over(program):
    with successor(program, recorded_tables.FOLDER) as (_, admin, http):
        recorded_tables.assert_served(f"127.0.0.1:{http}", f"127.0.0.1:{admin}")


def test_a_recorded_handover_is_taken_over_whole(program):
    with successor(program, HERE) as (resp, _, http), contextlib.ExitStack() as stack:
        client = stack.enter_context(contextlib.closing(Connection(f"http://127.0.0.1:{http}")))
        wire = stack.enter_context(contextlib.closing(Wire(f"redis://127.0.0.1:{resp}")))

        def peek(rule, user):
            return client.ask(post("/v1/peek", f"rules={rule}&user={user}")).json

        assert [peek(rule, "ann")["remaining"] for rule in RULES] == [7] * len(RULES)
        assert [peek("token_bucket", user)["reason"] for user in ("bob", "eve")] == ["blocked"] * 2
        assert wire.ask("RATION.TAKE ann 10/400d")[1] == 7
