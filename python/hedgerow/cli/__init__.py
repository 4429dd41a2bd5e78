"""The `hedgerow` command."""

import importlib
import sys

import typer

from hedgerow import __version__

# Each is a module here with a function of the same name.
COMMANDS = ("demo", "replay", "reproduce", "game", "aggregate")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hedgerow {__version__}")
        raise typer.Exit


def _top_level(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Prediction with expert advice. Start with: hedgerow demo"""


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and turn what a user can put right into one line and exit status 1."""
    arguments = sys.argv[1:] if arguments is None else arguments
    app = typer.Typer(
        callback=_top_level,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    # Only the command asked for is imported, which keeps the start quick.
    for name in [name for name in COMMANDS if arguments[:1] == [name]] or COMMANDS:
        app.command(name)(getattr(importlib.import_module(f"{__name__}.{name}"), name))
    try:
        app(arguments, prog_name="hedgerow")
    except (ValueError, OSError, MemoryError, ImportError) as error:
        has_file = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if has_file else str(error)  # type: ignore[union-attr]
        print("hedgerow:", " ".join(message.split()) or type(error).__name__, file=sys.stderr)
        sys.exit(1)
