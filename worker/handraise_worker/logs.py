"""Logs as one JSON object a line, on standard error, without tokens or students' words."""

import json
import logging
import re
import threading
import traceback
from datetime import UTC, datetime

# Celery puts a task's arguments and traceback in `data`.
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "data"}
# These log every request's address, every tick or every task.
_TALKATIVE = ("alembic", "apscheduler", "celery", "httpcore2", "httpx2", "kombu", "waitress")
# The web libraries name the path of a request that failed, and a one-time link has its token there.
_TOKEN_IN_PATH = re.compile(r"(?<=/)[\w-]{20,}")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _TOKEN_IN_PATH.sub("...", record.getMessage()),
        }
        entry |= {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        if record.exc_info and record.exc_info[0]:
            # The type and the place, but not the message, which may quote whatever was being worked on.
            frames = traceback.extract_tb(record.exc_info[2])
            entry["exception"] = record.exc_info[0].__name__
            entry["stack"] = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
        return json.dumps(entry, default=str)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: logging.error("a thread died", exc_info=failure.exc_value)
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(logging.ERROR)
