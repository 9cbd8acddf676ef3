import json
from pathlib import Path

import click

from turngate.cli import arguments
from turngate.cli.console import emit


@click.command()
@arguments.print_or_write_option
def schema(output: Path | None) -> None:
    """Print the JSON Schema of a suite, for your editor."""
    from turngate.results.outputs import OutputGuard
    from turngate.suite.schema import suite_schema

    OutputGuard().claim(output, "schema")
    emit(json.dumps(suite_schema(), indent=2, ensure_ascii=False), output, document=True)
