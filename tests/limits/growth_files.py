"""Unfriendly files. Each shape takes a size, and gives the text of the file."""

import itertools
from dataclasses import dataclass

from capped import KIB, MIB

FILE_SIZE = 64 * MIB
RULE = "rules: [{name: r, limit: 1/s}]\n"
ENVOY_LIMIT = "rate_limit: {unit: day, requests_per_unit: 1}"


@dataclass(frozen=True)
class Shape:
    use: str  # a key of COMMANDS
    text: object
    limit: int = FILE_SIZE
    refusal: str = ""  # a part of the error, if the file has a mistake


# The file is folder/input.yaml. The policy lookup.yaml has it as its lookup.
COMMANDS = {
    "policy": ["test", "policy.test.yaml"],
    "lookup": ["test", "lookup.test.yaml"],
    "reload": ["test", "reload.test.yaml"],
    "scenario": ["test", "folder/input.yaml"],
    "lint": ["lint", "folder/input.yaml"],
    "docs": ["docs", "folder/input.yaml"],
    "envoy": ["lint", "folder"],
}
STEP = "{attributes: {user: ann, path: /a}, expect: {allowed: true}}"
OTHER_FILES = {
    "policy.test.yaml": f"{{policy: folder/input.yaml, steps: [{STEP}]}}",
    "lookup.test.yaml": f"{{policy: lookup.yaml, steps: [{STEP}]}}",
    "reload.test.yaml": "{policy: folder/input.yaml, steps: [{policy: {rules: []}}, "
                        f"{{policy: folder/input.yaml}}, {STEP}]}}",
    "lookup.yaml": "attributes: {plan: {lookup: folder/input.yaml, by: user}}\n" + RULE,
}


def filled(start, item, end=""):
    """As many items as fit. An item is a text, or a function of its number."""
    def text(size):
        room = size - len(start) - len(end)
        count = room // len(item if isinstance(item, str) else item(0))
        items = item * count if isinstance(item, str) else "".join(map(item, range(count)))
        return start + items + end
    return text


def rules(rule):
    return lambda count: "rules:\n" + "".join(
        f"- {{name: r{number}, limit: 9/day, {rule(number)}}}\n" for number in range(count))


def colliding(number):
    """Names that all have the same hash under the common h * 33 + c."""
    return f"{number:022b}".translate({ord("0"): "aZ", ord("1"): "b9"})


def shared_list(size):
    """Three rules with nearly the same long list, and attributes that do not tell them apart."""
    others = ", ".join(f"a{number}: x" for number in range(8))
    users = filled("", "u{:07x},".format)(size // 3 - KIB)
    return "rules:\n" + "".join(
        f"- {{name: r{number}, limit: 1/s, match: {{user: [{users}v{number}], {others}}}}}\n"
        for number in range(3))


def tiered_rule(number):
    return f"- name: r{number:04}\n  limit: 1/s\n  tiers:\n" + "".join(
        f"  - {{match: {{plan: plan-{tier}}}, limit: {tier + 1}/s}}\n" for tier in range(200))


def long_parent(size):
    """Thirteen long keys, and up to 10,000 limits that have all of them in their path."""
    share = size / FILE_SIZE
    parent = f"[{{key: {'k' * int(8 * KIB * share)}, descriptors: "
    children = ",".join(f"{{key: k{n}, {ENVOY_LIMIT}}}" for n in range(int(10_000 * share)))
    return f"domain: d\ndescriptors: {parent * 13}[{children}]{'}]' * 13}"


def merges(size):
    base = ",".join(f"k{number}: x" for number in range(100))
    return filled(f"a: &a {{{base}}}\nb:\n", "- {<<: *a}".ljust(2 * KIB) + "\n")(size)


MATCH = "rules:\n- name: r\n  limit: 1/s\n  match:\n    "
UNKNOWN = "unknown field"
SHAPES = {
    "lookup of API keys": Shape("lookup", filled("", "key-{:032x}: plan\n".format)),
    "lookup of tiny entries": Shape("lookup", filled("", "{:06x}: x\n".format)),
    "lookup of colliding names": Shape("lookup", filled("", lambda n: f"{colliding(n)}: x\n")),
    "lookup of one repeated name": Shape("lookup", filled("", "a: x\n"), refusal="is repeated"),
    "list of exact patterns": Shape("policy", filled(MATCH + "user: [", "u{:07x},".format, "]")),
    "list of one-letter patterns": Shape("policy", filled(MATCH + "user: [", "a,", "]")),
    "list shared by three rules": Shape("policy", shared_list),
    "list of networks": Shape("policy", filled(
        MATCH + "ip: [", lambda n: f"'1:{n * 7919 % 65536:04x}:{n >> 8:04x}::/48',", "]")),
    "patterns full of stars": Shape("policy", filled(MATCH + "path:\n", f"    - /{'*a' * 4000}\n")),
    "tiers": Shape("policy", filled("rules:\n- name: r\n  limit: 1/s\n  tiers:\n",
                                    "  - {{match: {{user: u{:06x}}}, burst: 2}}\n".format)),
    "tiers of many rules": Shape("policy", filled("rules:\n", tiered_rule)),
    "declared attributes": Shape("policy", filled(
        RULE + "attributes:\n", "  a{:06x}: {{fold: true}}\n".format)),
    "unknown fields": Shape("policy", filled("rules:\n- name: r\n", "  x{:06x}: 1\n".format),
                            refusal=UNKNOWN),
    "colliding anchors": Shape("policy", filled("a:\n", lambda n: f"- &{colliding(n)} x\n"),
                               refusal=UNKNOWN),
    "aliases": Shape("policy", filled(MATCH + "user:\n    - &a x\n", "    - *a   \n")),
    "merges": Shape("policy", merges, refusal=UNKNOWN),
    "lists nested 32 deep": Shape("policy", filled("a:\n", f"- {'[' * 30}{']' * 30}\n"),
                                  refusal=UNKNOWN),
    "tag directives": Shape("policy", filled("", "%TAG !t{:06x}! x\n".format, "---\n" + RULE),
                            refusal="tags are not supported"),
    "one scalar": Shape("policy", filled("a: ", "x"), refusal=UNKNOWN),
    "scenario steps": Shape("scenario", filled(
        "policy: {rules: []}\nsteps:\n", "- {attributes: {user: ann}, expect: {allowed: true}}\n")),
    "Envoy descriptors": Shape("envoy", filled(
        "domain: d\ndescriptors:\n", "- {{key: k, value: v{:06x}}}\n".format)),
    "Envoy limits under long keys": Shape("envoy", long_parent),
    "Envoy number of underscores": Shape("envoy", filled(
        "domain: d\ndescriptors: [{key: k, rate_limit: {unit: day, requests_per_unit: 1", "_",
        "}}]")),
}

RULE_SHAPES = {
    "exact rules": rules("match: {{method: GET, path: /a{}}}".format),
    "rules that all apply": rules(lambda _: "key: [user], durable: true"),
    "rules with an attribute each": rules("match: {{a{0}: x}}, key: [a{0}]".format),
    "calendar rules": rules(lambda _: "algorithm: fixed_window, timezone: Europe/Tallinn"),
}
SHAPES |= {f"{name}, {use}": Shape(use, RULE_SHAPES[name], 10_000)
           for name, use in itertools.product(RULE_SHAPES, ["reload", "lint", "docs"])}
