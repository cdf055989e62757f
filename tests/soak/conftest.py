"""Servers with every listener, and the choice between a small run and one at full size."""

import contextlib
import resource
import tempfile
from pathlib import Path

import pytest
from harness import POLICY, launcher
from soak_node import Node
from tls_peer import make_identity


@pytest.fixture
def full_size(request):
    return request.config.getoption("--full-size")


@pytest.fixture
def start(program, tmp_path):
    """Starts a node with the given flags, in a folder of its own."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files[1], files[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, files)

        def start_node(*flags, policy=POLICY, tls=False, prefix=()):
            folder = Path(tempfile.mkdtemp(dir=tmp_path))
            identity = make_identity(folder) if tls else None
            server = stack.enter_context(launcher(program, folder))(
                *flags, *(identity.flags if tls else []), policy=policy, prefix=prefix,
                env={f"RATION_{name}": "127.0.0.1:0" for name in ("ADMIN", "RESP", "GRPC")})
            return Node(server, folder, identity)
        yield start_node
