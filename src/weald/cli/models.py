"""`weald show` and `weald export`."""

from typing import Annotated, Any

from rich.table import Table
from typer import Option

import weald
from weald.cli import terminal
from weald.cli.options import Model, flag


def facts_about(estimator: Any) -> Table:
    from weald.cli.backend.description import describe_model

    facts = terminal.table(["", ""], [(terminal.text(k, "bold"), v) for k, v in describe_model(estimator)], left=2)
    facts.show_header = False
    return facts


def show(
    model: Model, rules: Annotated[bool, Option("--rules", help="Print the rules of a single tree.")] = False
) -> None:
    """Describe a saved model and the columns it needs."""
    from weald.cli.backend.description import describe_columns, describe_rules

    estimator = weald.load(model)
    if rules:
        terminal.show(*map(terminal.text, describe_rules(estimator)))
        return
    columns, meaning = describe_columns(estimator)
    table = terminal.table(list(columns), zip(*columns.values(), strict=True), left=3)
    terminal.show(facts_about(estimator), "", table, *map(terminal.text, ["", meaning] * bool(meaning)))


def export(model: Model, output: Annotated[str, flag("FILE", "The .onnx file to write.", "--output", "-o")]) -> None:
    """Convert a saved model to ONNX."""
    from weald.io.writing import atomic_write, check_destinations

    check_destinations([output], [model])
    graph = weald.to_onnx(weald.load(model))
    with atomic_write(output) as file:
        file.write(graph.SerializeToString())
    terminal.note(f"Wrote {output!r}, with the outputs {' and '.join(each.name for each in graph.graph.output)}.")
