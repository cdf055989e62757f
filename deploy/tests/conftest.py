"""What the tests of the image, the Compose file and the chart share."""

import pytest
from containers import IMAGE, Docker
from tls_peer import make_identity


@pytest.fixture
def docker(tmp_path):
    if not (IMAGE / "image.json").exists():
        pytest.exit(f"{IMAGE} has no image; run deploy/check", 2)
    engine = Docker(tmp_path / "docker")
    yield engine
    engine.remove_all()


@pytest.fixture
def files(tmp_path):
    """A folder that the image's user may read."""
    (tmp_path / "files").mkdir()
    (tmp_path / "files").chmod(0o755)
    return tmp_path / "files"


@pytest.fixture
def identity(files):
    made = make_identity(files)
    made.key.chmod(0o644)
    return made
