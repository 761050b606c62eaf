"""facesub check"""

from pathlib import Path

import click

from facesub.cli import shared


@click.command()
@shared.config_inputs
@shared.allow_import
def check(config: Path, data: Path | None, settings: tuple[str, ...], allow_import: bool) -> None:
    """List every problem with a config and its data, or say what the run would do."""
    from facesub.core.document import as_text
    from facesub.experiment.checking import checked_plan, describe_plan
    from facesub.experiment.config.loading import gather

    click.echo(as_text(describe_plan(checked_plan(gather(config, data, settings), allow_import))), nl=False)
