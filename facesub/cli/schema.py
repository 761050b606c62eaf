"""facesub schema"""

import json

import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of a config, for editors."""
    from facesub.experiment.config.schema import schema as config_schema

    click.echo(json.dumps(config_schema(), indent=1))
