"""Waiting for another process or thread."""

import time


def wait_until(condition, what, seconds=120, pause=0.05):
    """Returns the condition's first true value. The limit is only there to end a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Gave up waiting until {what}.")
        time.sleep(pause)
    return value
