"""An extension for Griffe, which reads the classes for the reference."""

import inspect
import re
import sys
from typing import Any

import griffe

import weald


class Undocument(griffe.Extension):
    """Griffe would list each parameter as an attribute too, with the docstring of its type."""

    def on_attribute_instance(self, *, attr: griffe.Attribute, **context: Any) -> None:
        if "property" not in attr.labels:
            attr.docstring = None


def _name_the_defining_modules() -> None:
    """For the sake of pickles, a public class names the module that exports it. Griffe would go round in a circle."""
    public = [getattr(module, name) for module in (weald, weald.losses) for name in module.__all__]
    sources = {
        name: inspect.getsource(module)
        for name, module in sys.modules.copy().items()
        if re.match(r"weald\.[a-z]", name)
    }
    for cls in filter(inspect.isclass, public):
        defined = re.compile(rf"^class {cls.__name__}\b", re.MULTILINE)
        cls.__module__ = next(name for name, source in sources.items() if defined.search(source))


_name_the_defining_modules()
