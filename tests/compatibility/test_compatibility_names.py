"""No command, flag, variable, route, field, header, metric or constant disappears."""

import subprocess

import public_names
from harness import PATIENCE_SECONDS


def test_every_recorded_name_is_still_there(program, tmp_path):
    recorded = public_names.read_record()
    assert ("ration serve", "--limit") in recorded
    assert sorted(recorded - public_names.find(program, tmp_path)) == []


def test_every_field_of_policies_and_scenarios_is_still_read(program):
    assert "1 passed" in public_names.run(program, "test", public_names.SCENARIO)


def test_geoip_is_still_a_field(program):
    done = subprocess.run([program, "lint", "/dev/stdin"], capture_output=True, text=True,
                          input="{attributes: {country: {geoip: /missing.mmdb}}, rules: []}",
                          timeout=PATIENCE_SECONDS, check=False)
    assert "cannot read countries" in done.stderr
