#!/usr/bin/python3
"""Records what the build in build/ offers, so that it is held from now on.

The ABI records are replaced. Names are only added: one leaves names.txt by hand or not at all.
"""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def main():
    sys.path.append(str(ROOT / "tests" / "server"))
    import abi_record
    import public_names

    for name in abi_record.LIBRARIES:
        library = ROOT / "build" / "lib" / f"{name}.so"
        abi_record.record_path(name).write_text(abi_record.describe(library))
    with tempfile.TemporaryDirectory() as folder:
        names = public_names.find(ROOT / "build" / "ration", Path(folder))
    public_names.write_record(public_names.read_record() | names)


if __name__ == "__main__":
    main()
