"""Full-text search. We find the words ourselves, so both databases match alike in every script."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import filterfalse

from sqlalchemy import ColumnElement, Integer, bindparam, column, false, text
from sqlalchemy.orm import Session

from handraise_models.threads import Thread
from handraise_store.base import is_sqlite
from handraise_store.threads import StoredThread

_MAX_WORD_LENGTH = 60
_FEW = 2000
_MAX_QUERY_WORDS = 20
# PostgreSQL holds at most 1 MB of words in one row.
_MAX_DOCUMENT_CHARACTERS = 150_000
_PREFIX_FROM = 4
"""A query word this long also finds longer ones: "grade" finds "graded". A Korean syllable counts by its letters."""
# Accents on Latin, Greek and Cyrillic letters, and the vowel marks of Hebrew and Arabic. Searchers leave them out.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f]")
_UNSPACED_PAIR = re.compile(
    "(?=([\u0e00-\u109f\u1780-\u17ff\u3005\u3041-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]{2}))"
)
_MAX_QUERY_CHARACTERS = 1000


def document(thread: Thread) -> str:
    """The words that find a thread: those of its title and opening post, then of its newest posts."""
    texts = [thread.title, *(post.text for post in (*thread.posts[:1], *reversed(thread.posts[1:])))]
    joined = " ".join(_words("\n".join(texts)[: 20 * _MAX_DOCUMENT_CHARACTERS]))
    return joined if len(joined) <= _MAX_DOCUMENT_CHARACTERS else joined[:_MAX_DOCUMENT_CHARACTERS].rpartition(" ")[0]


def index(session: Session, course_id: int, documents: dict[int, str]) -> None:
    # SQLite writes out a new part of its index whenever an id is lower than the one before.
    rows = [{"id": id, "words": f"{_course_word(course_id)} {documents[id]}".strip()} for id in sorted(documents)]
    if not rows:
        return
    if is_sqlite(session):
        session.execute(text("INSERT OR REPLACE INTO search (rowid, words) VALUES (:id, :words)"), rows)
    else:
        insert = "INSERT INTO search VALUES (:id, array_to_tsvector(string_to_array(:words, ' ')))"
        session.execute(text(f"{insert} ON CONFLICT (thread_id) DO UPDATE SET words = excluded.words"), rows)


def scrub(session: Session) -> None:
    """SQLite's index keeps removed words until its parts are merged."""
    if is_sqlite(session):
        session.execute(text("INSERT INTO search (search) VALUES ('optimize')"))


def matches(session: Session, query: str, course_ids: Collection[int]) -> ColumnElement[bool]:
    """Threads that hold every word of the query. A word has no quotes in it, so quoting makes it plain text."""
    words = _words(query[:_MAX_QUERY_CHARACTERS])[:_MAX_QUERY_WORDS]
    if not words or not course_ids:
        return false()
    courses = [_course_word(id) for id in course_ids]
    if is_sqlite(session):
        sql = "SELECT rowid AS id FROM search WHERE search MATCH :query"
        expression = _expression(words, courses, exact='"{}"', prefix='"{}"*', both=" AND ", either=" OR ")
    else:
        sql = "SELECT thread_id AS id FROM search WHERE words @@ CAST(:query AS tsquery)"
        expression = _expression(words, courses, exact="'{}'", prefix="'{}':*", both=" & ", either=" | ")
    found = text(sql).bindparams(bindparam("query", expression, unique=True)).columns(column("id", Integer))
    if not is_sqlite(session):
        # PostgreSQL overrates a rare prefix, and would test every thread in turn for it. So ask the index first.
        session.execute(text("SET LOCAL enable_seqscan = off"))
        few = session.scalars(found.subquery().select().limit(_FEW + 1)).all()
        session.execute(text("SET LOCAL enable_seqscan = DEFAULT"))
        if len(few) <= _FEW:
            return StoredThread.id.in_(few)
    return StoredThread.id.in_(found)


def _expression(
    words: Sequence[str], courses: Sequence[str], *, exact: str, prefix: str, both: str, either: str
) -> str:
    terms = [(prefix if len(_letters(word)) >= _PREFIX_FROM else exact).format(word) for word in words]
    return both.join([*terms, f"({either.join(map(exact.format, courses))})"])


def _course_word(course_id: int) -> str:
    # No word of a post starts with this sign.
    return f"#{course_id}"


def _letters(text: str) -> str:
    return _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", text))


def _words(text: str) -> list[str]:
    """Each word once. Chinese and the like come a character at a time, so pairs count too, to keep their order."""
    from handraise_models.words import fold, tokens  # NumPy, which `handraise queue` should not wait for

    pieces = dict.fromkeys(text.split())
    # Most threads are ASCII but for a few quotation marks, and only those pieces need the slower steps.
    plain = {piece: fold(_letters(piece)) for piece in filterfalse(str.isascii, pieces)}
    words = tokens(" ".join(map(plain.get, pieces, pieces))) + _UNSPACED_PAIR.findall(" ".join(plain.values()))
    return [word[:_MAX_WORD_LENGTH] for word in dict.fromkeys(words)]
