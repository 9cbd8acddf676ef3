"""Standard output carries the report; everything else goes to standard error."""

import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from turngate.errors import UsageError
from turngate.report.escaping import plain_line
from turngate.results.atomic import write_atomically

if TYPE_CHECKING:
    from turngate.report.options import RenderOptions

_PIPE_WIDTH = 100


def wants_color(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR", "0") not in ("", "0"):
        return True
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def render_options(
    output: Path | None = None,
    *,
    verbose: bool = False,
    brief: bool = False,
    template: str | None = None,
) -> "RenderOptions":
    from turngate.report.options import RenderOptions

    if _is_file(output):
        return RenderOptions(verbose=verbose, template=template)
    return RenderOptions(
        width=shutil.get_terminal_size((_PIPE_WIDTH, 24)).columns,
        color=wants_color(sys.stdout),
        verbose=verbose,
        brief=brief,
        template=template,
    )


def emit(text: str, output: Path | None = None, *, document: bool = False) -> None:
    """Prints or writes a text. A `document` is for programs, so it is always UTF-8."""
    text = text if text.endswith("\n") else text + "\n"
    if output is not None and _is_file(output):
        write_atomically(output, text.encode(errors="replace"))
        return
    try:
        if document:
            sys.stdout.buffer.write(text.encode(errors="replace"))
        else:
            sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader such as `head` has seen enough; the exit code is still the verdict's.
        if not isinstance(error, BrokenPipeError):
            raise UsageError(f"standard output: cannot write: {error.strerror}") from error


def tell(text: str) -> None:
    """Prints one line to standard error, escaped, since it may hold an agent's text."""
    _to_standard_error(plain_line(text))


def show_error(message: str) -> None:
    label = "\x1b[1;31merror:\x1b[0m" if wants_color(sys.stderr) else "error:"
    lines = [_keeping_indent(line) for line in message.split("\n")]
    _to_standard_error(f"{label} {lines[0]}" if len(lines) == 1 else "\n".join([label, *lines]))


def _keeping_indent(line: str) -> str:
    return " " * (len(line) - len(line.lstrip(" "))) + plain_line(line)


def _to_standard_error(text: str) -> None:
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        # A closed log must not end a run that is being paid for.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def _is_file(output: Path | None) -> bool:
    return output is not None and str(output) != "-"
