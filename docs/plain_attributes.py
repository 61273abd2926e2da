"""An extension for Griffe, which would list each parameter as an attribute too, with the docstring of its type."""

from typing import Any

import griffe


class Undocument(griffe.Extension):
    def on_attribute_instance(self, *, attr: griffe.Attribute, **context: Any) -> None:
        if "property" not in attr.labels:
            attr.docstring = None
