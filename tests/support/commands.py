"""Running the `handraise` command inside the test's own process."""

import json

from click.testing import CliRunner

from handraise.cli import main
from handraise_models.thread_file import thread_line


def run(*words, typed=None, **environment):
    return CliRunner().invoke(main, list(map(str, words)), input=typed, env=environment, catch_exceptions=False)


def records(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def refusal(result):
    """The one message of a command that failed."""
    assert (result.exit_code, result.stdout, result.stderr.count("Error: ")) == (1, "", 1), result.output
    return result.stderr.splitlines()[-1]


def write(path, threads):
    path.write_bytes(b"".join(map(thread_line, threads)))
    return path
