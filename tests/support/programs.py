"""Programs that the tests run: handraise itself, and what .ci/install-programs fetches."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HANDRAISE = Path(sys.executable).with_name("handraise")


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def node_package(name):
    folder = ROOT / ".tools" / "node_modules" / name
    return folder if folder.is_dir() else pytest.skip(f"{name} is not installed: run .ci/install-programs")


@contextmanager
def serving(*command, cwd=None, **environment):
    """Runs a server, and yields the first address that it prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=cwd, env=os.environ | environment) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()
