"""The real data sets, which sit beside the checkout and are never copied into it."""

from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"


def shared(relative):
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED / relative
