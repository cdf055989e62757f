"""Time zones on systems that have only a part of tzdata, or none."""

import shutil
from pathlib import Path

import pytest

SYSTEM = Path("/usr/share/zoneinfo")


def policy(zone):
    return {"rules": [{"name": "daily", "algorithm": "fixed_window", "limit": "1/day",
                       "timezone": zone}]}


@pytest.fixture
def zones(tmp_path):
    """As Debian 13's tzdata without tzdata-legacy: the source, but no files for old names."""
    folder = tmp_path / "zones"
    for name in "America/New_York", "Asia/Kolkata", "Europe/Tallinn", "tzdata.zi":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SYSTEM / name, folder / name)
    return folder


@pytest.mark.parametrize("zone, time, wait", [
    ("US/Eastern", 0, 5 * 3600), ("US/Eastern", 180 * 86400, 4 * 3600),
    ("Asia/Calcutta", 0, 18 * 3600 + 1800)])
def test_an_old_name_needs_no_file_of_its_own(ration, write, zones, zone, time, wait):
    steps = [{"time": time, "expect": {"allowed": True}},
             {"expect": {"allowed": False, "retry_after": wait}}]
    done = ration("test", write("t.yaml", {"policy": policy(zone), "steps": steps}), TZDIR=zones)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("zone", ["US/Easter", "Eastern", "S/Eastern", "LMT"])
def test_a_name_that_tzdata_does_not_know_is_a_mistake(ration, write, zones, zone):
    done = ration("lint", write("p.yaml", policy(zone)), TZDIR=zones)
    assert done.returncode == 2
    assert "like Europe/Tallinn" in done.stderr and "legacy" not in done.stderr


def test_without_the_source_the_advice_names_the_package_of_old_names(ration, write, zones):
    (zones / "tzdata.zi").unlink()
    done = ration("lint", write("p.yaml", policy("US/Eastern")), TZDIR=zones)
    assert done.returncode == 2 and "tzdata-legacy" in done.stderr


def test_without_tzdata_the_advice_can_be_followed(ration, write):
    done = ration("lint", write("p.yaml", policy("Europe/Tallinn")), TZDIR="absent")
    assert done.returncode == 2
    assert 'no tzdata in "absent"' in done.stderr and "like Europe/Tallinn" not in done.stderr
    for zone in "+05:30", "UTC":
        assert ration("lint", write("p.yaml", policy(zone)), TZDIR="absent").returncode == 0
