"""The `qindex` command."""

import atexit
import gc
import io
import logging
import re
import sys
from typing import Annotated

import typer

from qindex.cli import (
    cleaning_commands,
    index_commands,
    model_commands,
    search_commands,
    training_commands,
)
from qindex.cli.display import escape_controls
from qindex.cli.strict import StrictCommand
from qindex.cli.verdicts_command import verdicts
from qindex.errors import QindexError

_PASSWORD = re.compile(r"(?P<before>postgres\w*:/+[^:/\s]*:(?=\S*@)|password=)(\S*(?=@)|\S+)")

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    index_commands.build,
    search_commands.query,
    index_commands.add,
    index_commands.sync,
    index_commands.remove,
    cleaning_commands.dedup,
    cleaning_commands.embed,
    index_commands.export,
    index_commands.copy,
    index_commands.info,
    verdicts,
    search_commands.calibrate,
    search_commands.serve,
    model_commands.compare,
    model_commands.explain,
    model_commands.evaluate,
    model_commands.predict,
    training_commands.augment,
    training_commands.train,
    training_commands.plot,
):
    app.command(cls=StrictCommand)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"qindex {version('qindex')}")
        raise typer.Exit


@app.callback()
def _qindex(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Has this question been asked already? Duplicate-question search, Arabic first."""


class _WithoutControls(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escape_controls(record.getMessage())


class _WithoutPasswords(io.TextIOWrapper):
    """A URL given in the wrong place is quoted by the error, whoever raises it."""

    def write(self, text: str) -> int:
        return super().write(_PASSWORD.sub(r"\g<before>***", text))


def main() -> None:
    # A fifth of a query's time would go on looking for cycles among what the imports made.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    sys.stderr = _WithoutPasswords(sys.stderr.buffer, line_buffering=True)
    # Redirected output would take the locale's encoding, which may have no Arabic.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("qindex")
    log.handlers = [logging.StreamHandler()]
    log.handlers[0].setFormatter(_WithoutControls())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="qindex", windows_expand_args=False)
    except (QindexError, OSError) as error:
        print(f"Error: {escape_controls(' '.join(str(error).splitlines()))}", file=sys.stderr)
        sys.exit(1)
