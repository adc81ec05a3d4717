"""Runs `handraise story` as a user would."""

import json

from tests.support.commands import records, run


def story(*arguments, typed=None):
    return run("story", *arguments, typed=typed)


def rows(*arguments):
    return records(story(*arguments, "--json"))


def refusal(*arguments):
    result = story(*arguments)
    assert result.exit_code != 0 and not result.stdout
    return result.stderr


def json_lines(path, *lines):
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path
