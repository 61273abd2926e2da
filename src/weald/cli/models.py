"""`weald show` and `weald export`."""

from typing import Annotated, Any

from rich.table import Table

import weald
from weald.cli import terminal
from weald.cli.options import Model, flag


def facts_about(estimator: Any) -> Table:
    from weald.cli.backend.description import describe_model

    facts = terminal.table(["", ""], [(terminal.text(k, "bold"), v) for k, v in describe_model(estimator)], left=2)
    facts.show_header = False
    return facts


def show(model: Model) -> None:
    """Describe a saved model and the columns it needs."""
    from weald.cli.backend.description import describe_columns

    estimator = weald.load(model)
    columns = describe_columns(estimator)
    terminal.show(
        facts_about(estimator), "", terminal.table(list(columns), zip(*columns.values(), strict=True), left=3)
    )


def export(model: Model, output: Annotated[str, flag("FILE", "The .onnx file to write.", "--output", "-o")]) -> None:
    """Convert a saved model to ONNX."""
    from weald.io.writing import atomic_write, check_destinations

    check_destinations([output], [model])
    graph = weald.to_onnx(weald.load(model))
    with atomic_write(output) as file:
        file.write(graph.SerializeToString())
    terminal.note(f"Wrote {output!r}, with the outputs {' and '.join(each.name for each in graph.graph.output)}.")
