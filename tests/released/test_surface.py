"""Every call that a release allowed must still bind. A release's `surface.txt` is never written again."""

import re
from inspect import Parameter, signature
from pathlib import Path

import pytest

from tests.public_surface import surface

RELEASED = sorted(Path(__file__).parent.glob("*/surface.txt"))


def entries(text):
    """What follows each name, by the name and that of its class or command."""
    found, owner = {}, ""
    for line in text.splitlines():
        name, details = re.fullmatch(r"([^(:]*)(.*)", line).groups()
        owner = owner if line.startswith(" ") else name
        found[owner, name.strip()] = details
    return found


def parameters(written):
    return signature(eval(f"lambda {written[1:-1]}: None")).parameters


def still_binds(old, new):
    if not (old.startswith("(") and new.startswith("(")):
        return set(old[2:].split(", ")) - {""} <= set(new[2:].split(", "))  # a default, attributes or columns
    old, new = parameters(old), parameters(new)
    positional = [name for name, each in old.items() if each.kind is not Parameter.KEYWORD_ONLY]
    required = {name for name, each in new.items() if each.default is each.empty and each.kind is not each.VAR_KEYWORD}
    return (
        all(new.get(name) == old[name] for name in old)
        and list(new)[: len(positional)] == positional
        and required <= set(old)
    )


def broken(released, present):
    released, present = entries(released), entries(present)
    gone = [name for name, old in released.items() if name not in present or not still_binds(old, present[name])]
    commands = {owner for owner, _ in released if owner.startswith("$")}
    demanded = [name for name, new in present.items() if name[0] in commands and new == ": required"]
    return gone + [name for name in demanded if name not in released]


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.parent.name)
def test_all_that_was_released_still_binds(path):
    assert broken(path.read_text(), surface()) == []


@pytest.mark.parametrize(
    ("old", "new", "is_a_break"),
    [
        ("f(a, *, b=1)", "f(a, c=2, *, b=1, d=3)", False),
        ("f(a, *, b=1)", "g(a, *, b=1)", True),
        ("f(a, *, b=1)", "f(a, *, b=2)", True),
        ("f(a, *, b=1)", "f(a, *, c=1)", True),
        ("f(a, b=1)", "f(a, c=0, b=1)", True),
        ("f(a, b=1)", "f(a, *, b=1)", True),
        ("f(a)", "f(a, *, b)", True),
        ("C()\n    .x\nD()", "C()\nD()\n    .x", True),
        ("summary: a, b", "summary: a, b, c", False),
        ("summary: a, b", "summary: a, c", True),
        ("$ weald\n    --seed: 0", "$ weald\n    --seed: 1", True),
        ("$ weald\n    --seed: 0", "$ weald\n    --seed: 0\n    --more: required", True),
    ],
)
def test_a_break_is_told_from_an_addition(old, new, is_a_break):
    assert bool(broken(old, new)) == is_a_break
