"""The list of commands, and how a run ends."""

import io
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

import weald
from weald.cli import terminal
from weald.cli.compare import compare, demo
from weald.cli.evaluate import evaluate
from weald.cli.fit import fit
from weald.cli.models import convert, export, show
from weald.cli.options import with_groups
from weald.cli.predict import predict

BAD_INPUT = 2

_COMMANDS: list[Callable[..., None]] = [compare, fit, predict, evaluate, show, export, convert, demo]


def make_app(wanted: str | None = None) -> typer.Typer:
    """With only the wanted command, if that is one, since each takes a while to set up."""
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings=settings)
    app.callback(invoke_without_command=True)(start)
    for command in [each for each in _COMMANDS if each.__name__ == wanted] or _COMMANDS:
        app.command()(with_groups(command))
    return app


def start(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Fast tree ensembles, and an honest comparison of them on your table. Try `weald demo`."""
    if version or context.invoked_subcommand is None:
        typer.echo(f"weald {weald.__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. Typer itself ends quietly at Ctrl-C and at a closed pipe."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = terminal.warning_printer()
        try:
            return make_app(*arguments[:1])(arguments, "weald", standalone_mode=False, obj=arguments) or 0
        except typer.TyperException as error:
            terminal.fail(error.format_message())
        except (ValueError, OSError, ImportError) as error:
            terminal.fail(terminal.describe_error(error))
        except MemoryError:
            terminal.fail("Out of memory. Try fewer rows or columns, or fewer --jobs.")
    return BAD_INPUT
