import json
import logging

from handraise_worker.logs import JsonFormatter


def logged(message, **extra):
    return JsonFormatter().format(logging.makeLogRecord({"msg": message, "levelname": "INFO", **extra}))


def test_it_keeps_any_text_on_one_plain_line():
    hostile = 'x\n{"level": "error"}\x1b[2J\u202e'
    line = logged(hostile, error=hostile)
    assert line.isascii() and line.isprintable()
    assert json.loads(line)["error"] == hostile


def test_it_hides_the_token_of_a_link_that_failed():
    line = logged("Exception on /unsubscribe/3q2-7wAAbC_dEfGhIjKlMnOpQrStUvWxYz0123456 [POST]")
    assert json.loads(line)["message"] == "Exception on /unsubscribe/... [POST]"
