"""Many clients that ask for long replies and never read them hold a bounded amount of memory."""

import contextlib
import select
import socket
import struct
import time

import pytest
from envoy_wire import PREFACE, SETTINGS, WINDOW_UPDATE, call, descriptor, frame, whole_call
from harness import post, request, until
from soak_node import MIB

BUDGET = 64 * MIB  # of the one thread
WRITE_TIMEOUT_SECONDS = 30

# The rule's name makes each reply long, so that few requests fill the kernel's buffers.
POLICY = f"rules: [{{name: {'n' * 60}, key: [user], limit: 1000000/s}}]"
WIDE_OPEN = (frame(SETTINGS, struct.pack(">HI", 4, 2**30))
             + frame(WINDOW_UPDATE, struct.pack(">I", 2**30)))
MANY_DESCRIPTORS = call(*[descriptor(a="")] * 256)
STREAMS = {
    "http": post("/v1/batch", [{"op": "peek"}] * 1000) * 5,
    "admin": request("GET", "/metrics") * 1500,
    "resp": b"COMMAND DOCS\n" * 5000,
    "grpc": PREFACE + WIDE_OPEN + b"".join(whole_call(stream, MANY_DESCRIPTORS)
                                           for stream in range(1, 120, 2)),
}


class SmallSocket(socket.socket):
    """Linux sizes the peer's send buffer by the segment, which on loopback makes it megabytes."""

    def connect(self, address):
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        self.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MIB)
        super().connect(address)


def is_reset(connection):
    watch = select.poll()
    watch.register(connection.socket, select.POLLHUP)
    return bool(watch.poll(0))


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
@pytest.mark.parametrize("listener", STREAMS)
def test_non_readers_hold_bounded_memory(start, monkeypatch, full_size, listener, tls):
    count = 2000 if full_size else 10
    node = start("--threads", "1", policy=POLICY, tls=tls)
    with contextlib.ExitStack() as stack:
        other = stack.enter_context(contextlib.closing(node.connect("resp")))
        assert other.ask("PING") == "PONG"
        bytes_before, descriptors_before = node.resident_bytes(), node.descriptor_count()
        monkeypatch.setattr(socket, "socket", SmallSocket)
        deaf, most = [], 0
        for number in range(count):
            deaf.append(stack.enter_context(contextlib.closing(node.connect(listener))))
            deaf[-1].send(STREAMS[listener])
            assert other.ask("RATION.CHECK user other")[0] == 1
            if number % 10 == 9:
                most = max(most, node.resident_bytes() - bytes_before)
        print(f"{listener}{' in TLS' * tls}: {most / MIB:.0f} MiB at most")
        if node.has_true_sizes:
            assert most < (1.5 * BUDGET if full_size else 16 * MIB)
        assert not is_reset(deaf[-1])
        if full_size:
            assert is_reset(deaf[0])
            time.sleep(WRITE_TIMEOUT_SECONDS)
            until(lambda: node.descriptor_count() == descriptors_before)
