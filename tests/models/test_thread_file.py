import gzip
import json
from datetime import UTC
from io import BufferedReader, BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handraise_models import json_records
from handraise_models.errors import HandraiseError
from handraise_models.thread_file import read_threads, thread_line
from tests.support.threads import staff, student, thread

THREADS = [thread(student(1, text='Café "}" \\ 😀'), staff(2)), thread(student(3, None), id=2)]
CLEAN = b"".join(map(thread_line, THREADS))
OBJECTS = [json.loads(line) for line in CLEAN.splitlines()]


def read(tmp_path, content):
    path = tmp_path / "threads"
    path.write_bytes(content)
    return list(read_threads(path))


def line(**fields):
    post = {"id": "1", "author": "ana", "role": "student", "created_at": "2026-03-02T12:00:00Z", "text": "Hi"}
    return json.dumps({"id": "1", "title": "A question", "posts": [post | fields]}).encode() + b"\n"


SAVED = {
    "clean": CLEAN,
    "gzipped": gzip.compress(CLEAN),
    "windows": b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n"),
    "powershell": CLEAN.decode().encode("utf-16"),
    "blank lines": b"\n" + CLEAN.replace(b"\n", b"\n  \n"),
    "no last line feed": CLEAN.strip(),
    "repeated": CLEAN + b"\xef\xbb\xbf" + CLEAN,
    "array": json.dumps(OBJECTS).encode(),
    "indented": "".join(json.dumps(each, indent=2) for each in OBJECTS).encode(),
    "unknown fields": CLEAN.replace(b'"title"', b'"views":[{"id":5}],"title"'),
}


@pytest.mark.parametrize("way", SAVED)
def test_it_reads_a_file_however_it_was_saved(tmp_path, way):
    assert read(tmp_path, SAVED[way]) == THREADS


@pytest.mark.parametrize(
    "fields",
    [
        {"id": 1},
        {"id": 1.0},
        {"role": " Student"},
        {"created_at": "2026-03-02T12:00:00"},
        {"created_at": "2026-03-02 12:00"},
        {"created_at": "2026-03-02T13:00:00+01:00"},
        {"created_at": 1772452800},
        {"votes": None, "quotes": None},
        {"text": "H\x00i"},
    ],
)
def test_it_takes_fields_as_other_programs_write_them(tmp_path, fields):
    [found] = read(tmp_path, line(**fields))
    assert found == thread(student(1, hours=0, text="Hi"))
    assert found.posts[0].created_at.tzinfo is UTC


def test_it_repairs_lone_surrogates_and_leaves_what_only_looks_like_them(tmp_path):
    [found] = read(tmp_path, line(text="\ud83d 😀 \\ud83d \\u0000 \ude00"))
    assert found.posts[0].text == "\ufffd 😀 \\ud83d \\u0000 \ufffd"


REFUSED = {
    "line 2: .*cut short": CLEAN[:-20],
    "line 1: .*cut short": CLEAN[:40],
    "gzip file is damaged": gzip.compress(CLEAN)[:-6],
    'line 1: .*"student" or "staff"': line(role="wizard"),
    "line 1: .*created_at": line(created_at="05/10/15"),
    "line 1: an id is empty": line(id=""),
    "line 2: .*also has the id '1'": line() + line(text="Other"),
    "two different posts have the id '1'": thread_line(thread(student(1), student(1, "ben"))),
    "line 3: the text is not UTF-8": CLEAN + line(text="caf#").replace(b"#", b"\xe9"),
    "line 1: expected a JSON object": b"thread,text\n",
    "line 1: .*limit of 1 MB": line(text="é" * 500_001),
    "line 3: .*limit of 200 levels": CLEAN + line(extra="#").replace(b'"#"', b"[" * 198 + b"]" * 198),
}


@pytest.mark.parametrize("message", REFUSED)
def test_it_names_the_place_and_the_cause(tmp_path, message):
    with pytest.raises(HandraiseError, match=message):
        read(tmp_path, REFUSED[message])


def test_it_takes_what_is_just_within_the_limits(tmp_path):
    deep = line(text="[" * 1_000_000, extra="#").replace(b'"#"', b"[" * 197 + b"]" * 197)
    assert len(read(tmp_path, thread_line(THREADS[1]) + deep)) == 2


def test_it_names_a_missing_file(tmp_path):
    with pytest.raises(HandraiseError, match=r"gone\.jsonl: No such file"):
        list(read_threads(tmp_path / "gone.jsonl"))


TRICKY_TEXT = st.text('[]{}",:\\ \né😀u')
VALUES = st.recursive(TRICKY_TEXT | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TRICKY_TEXT, inner))


@settings(max_examples=40)
@given(st.lists(st.dictionaries(TRICKY_TEXT, VALUES, max_size=3), min_size=1, max_size=4), st.integers(4, 300))
def test_records_are_cut_as_a_json_parser_would_wherever_the_chunks_end(objects, chunk):
    layouts = "\n".join(map(json.dumps, objects)), json.dumps([objects], indent=1, ensure_ascii=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_CHUNK", chunk)
        for text in layouts:
            records = json_records.read_records(BufferedReader(BytesIO(text.encode())), "file")
            assert [json.loads(record.json) for record in records] == objects
