"""Runs `handraise story` as a user would."""

import json

from click.testing import CliRunner

from handraise.cli import main


def story(*arguments, typed=None):
    return CliRunner().invoke(main, ["story", *map(str, arguments)], input=typed, catch_exceptions=False)


def rows(*arguments):
    result = story(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def refusal(*arguments):
    result = story(*arguments)
    assert result.exit_code != 0 and not result.stdout
    return result.stderr


def json_lines(path, *records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path
