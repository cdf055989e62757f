"""Other programs embed the libraries, so their texts cannot speak of our command line."""

import re
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "src"
LIBRARIES = ["core", "util", "policy", "store", "engine"]
TOKEN = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])+'|"((?:\\.|[^"\\])*)["]""", re.S)
COMMAND_LINE = re.compile(r"(?<![\w-])--[a-z]|\bration [a-z]")


def offences(code):
    return [text for text in TOKEN.findall(code) if COMMAND_LINE.search(text)]


def test_only_strings_are_searched():
    code = """/* "--a" */ f('"', --b, "give \\"it\\" (--state)", "a duration is", "ration lint");"""
    assert offences(code) == ['give \\"it\\" (--state)', "ration lint"]


def test_the_libraries_name_no_flag_and_no_command():
    paths = [path for name in LIBRARIES for path in sorted((SOURCES / name).rglob("*.[ch]"))]
    assert paths
    assert [f"{path.relative_to(SOURCES)}: {text}"
            for path in paths for text in offences(path.read_text())] == []
