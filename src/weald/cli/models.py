"""`weald show` and `weald export`."""

from typing import TYPE_CHECKING, Annotated

from rich.table import Table
from typer import Argument, Option

import weald
from weald.cli import terminal
from weald.cli.options import Model, flag

if TYPE_CHECKING:
    from weald.cli.backend.saved import SavedModel


def facts_about(saved: "SavedModel") -> Table:
    from weald.cli.backend.description import describe_model

    facts = terminal.table(["", ""], [(terminal.text(k, "bold"), v) for k, v in describe_model(saved)], left=2)
    facts.show_header = False
    return facts


def show(
    model: Model, rules: Annotated[bool, Option("--rules", help="Print the rules of a single tree.")] = False
) -> None:
    """Describe a saved model and the columns it needs."""
    from weald.cli.backend.description import describe_columns, describe_rules
    from weald.cli.backend.saved import SavedModel

    saved = SavedModel.open(model)
    if rules:
        terminal.show(*map(terminal.text, describe_rules(saved)))
        return
    columns, meaning = describe_columns(saved)
    table = terminal.table(list(columns), zip(*columns.values(), strict=True), left=3)
    terminal.show(facts_about(saved), "", table, *map(terminal.text, ["", meaning] * bool(meaning)))


def export(model: Model, output: Annotated[str, flag("FILE", "The .onnx file to write.", "--output", "-o")]) -> None:
    """Convert a saved model to ONNX."""
    from weald.io.writing import atomic_write, check_destinations

    check_destinations([output], [model])
    graph = weald.to_onnx(weald.load(model))
    with atomic_write(output) as file:
        file.write(graph.SerializeToString())
    terminal.note(f"Wrote {output!r}, with the outputs {' and '.join(each.name for each in graph.graph.output)}.")


def convert(
    file: Annotated[str, Argument(metavar="FILE", help="A model that LightGBM, XGBoost or CatBoost has saved.")],
    output: Annotated[str, flag("MODEL", "The .weald file to write.", "--output", "-o")],
) -> None:
    """Convert a model of LightGBM, XGBoost or CatBoost to weald's."""
    from weald.cli.backend.saved import SavedModel
    from weald.io.writing import check_destinations

    check_destinations([output], [file])
    converted = weald.convert(file)
    converted.save(output)
    terminal.show(facts_about(SavedModel.of(converted)))
    terminal.note(f"Saved the model to {output!r}.")
