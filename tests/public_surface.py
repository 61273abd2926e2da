"""Lists every public name, signature and option. `python -m tests.public_surface` rewrites the pinned list."""

import inspect
from functools import cached_property
from pathlib import Path

from typer.main import get_command

import weald
from weald.cli.app import app

PINNED = Path(__file__).with_suffix(".txt")


def surface():
    return "\n".join([*of_module(weald), *of_module(weald.dask), *of_command("weald", get_command(app))]) + "\n"


def of_module(module):
    for name in sorted(module.__all__):
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from of_module(value)
            continue
        # Only `compare` makes a Comparison.
        yield f"{module.__name__}.{name}{'' if value is weald.Comparison else signature(value)}"
        if inspect.isclass(value):
            yield from of_class(value)


def of_class(cls):
    """What is inherited from scikit-learn is left out, since it changes with that library."""
    own = {name for base in cls.__mro__ if base.__module__.startswith("weald.") for name in vars(base)}
    for name in sorted(own - set(inspect.signature(cls).parameters)):
        member = inspect.getattr_static(cls, name)
        if not name.startswith("_") and not name.endswith("_request"):
            if inspect.isfunction(member):
                yield f"    .{name}{signature(member)}"
            elif isinstance(member, property | cached_property):
                yield f"    .{name}"


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters if each.name != "self"])


def of_command(name, command):
    yield f"$ {name}"
    for option in command.params:
        yield f"    {', '.join(option.opts)}: {'required' if option.required else repr(option.default)}"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from of_command(f"{name} {child_name}", child)


if __name__ == "__main__":
    PINNED.write_text(surface())
