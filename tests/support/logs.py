"""What a test's logs would hold in production."""

from handraise_worker.logs import JsonFormatter


def logged(caplog):
    """Unlike `caplog.text`, this has each record's extra fields."""
    return "".join(map(JsonFormatter().format, caplog.records))
