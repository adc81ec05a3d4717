"""A command group that lists its commands without importing them."""

import io
import sys
from pkgutil import resolve_name
from typing import Any

import click

from handraise_models.errors import HandraiseError
from handraise_models.plain import printable


class LazyGroup(click.Group):
    """`lazy_commands` maps each name to the command's `module:attribute` and its one-line summary."""

    def __init__(self, *args: Any, lazy_commands: dict[str, tuple[str, str]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lazy_commands = lazy_commands

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.lazy_commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(self.lazy_commands[cmd_name][0]) if cmd_name in self.lazy_commands else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in self.lazy_commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # A title may hold characters that the terminal lacks.
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when a reader such as `head` leaves.
        except (HandraiseError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error
