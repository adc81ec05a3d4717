"""The invented course's words, as its two data files hold them."""

import tomllib
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct, field


class Topic(Struct):
    week: int
    kind: Literal["fault", "grading", "request", "question"]
    forum: str
    asks: list[str]
    answer: str
    peer: str | None = None
    again: str | None = None
    final_answer: str = field(name="finally", default="")


class Chatter(Struct):
    forum: str
    weeks: tuple[int, int]
    asks: list[str]
    replies: list[str]
    staff_reply: str


class Megathread(Struct):
    opening: str
    entries: list[str]


class Script(Struct):
    title: str
    staff: list[str]
    moods: list[str]
    animals: list[str]
    announcements: list[str]
    same_here: list[str]
    nudges: list[str]
    thanks: list[str]
    solved: list[str]
    asked_before: list[str]
    incident: list[str]
    megathread: Megathread
    chatter: list[Chatter]
    topics: list[Topic]


def load_script() -> Script:
    texts = (files(__package__).joinpath(name).read_text("utf-8") for name in ("course.toml", "course_questions.toml"))
    course, questions = map(tomllib.loads, texts)
    return msgspec.convert(course | questions, Script)


def halves(line: str) -> tuple[str, str]:
    first, _, second = line.partition(" | ")
    return first, second
