"""The `facesub` command. Commands import the library inside their bodies, so that --help is instant."""

import io
import logging
import sys
from typing import Any

import click

from facesub.cli.check import check
from facesub.cli.compare import compare
from facesub.cli.data import data
from facesub.cli.export import export
from facesub.cli.fit import fit
from facesub.cli.identify import identify
from facesub.cli.init import init
from facesub.cli.permute import permute
from facesub.cli.report import report
from facesub.cli.run import run
from facesub.cli.schema import schema
from facesub.core.errors import UserError
from facesub.core.version import __version__


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


class _Group(click.Group):
    """The one place where users' mistakes become messages."""

    def invoke(self, ctx: click.Context) -> Any:
        logger, handler = logging.getLogger("facesub"), _Messages()
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(f"{error.filename or 'input or output'}: {error.strerror or error}.") from None
        except MemoryError:
            raise click.ClickException("out of memory. Shrink the images with 'resize', or use --jobs 1.") from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted. The same command resumes with the fits that were finished.", err=True)
            ctx.exit(130)
        finally:
            logger.removeHandler(handler)
            logger.setLevel(logging.NOTSET)


@click.group(
    cls=_Group,
    commands=[run, compare, check, init, data, report, export, permute, fit, identify, schema],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="facesub")
def main() -> None:
    """Run and compare subspace face-recognition experiments."""
