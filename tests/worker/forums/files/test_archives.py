import bz2
import gzip
import json
import lzma
import os
import tarfile
from pathlib import Path

import pytest

from handraise_models.errors import HandraiseError
from handraise_models.thread_file import thread_line
from handraise_worker.forums.files import ImportOptions
from handraise_worker.forums.files.preview import preview
from tests.support.exports import WRITERS, discourse_topic, read, saved, tarred, zipped
from tests.support.threads import student, thread

THREADS = [thread(student(number), id=number) for number in (1, 2)]
TOPICS = {f"forum/{each.id}.json": json.dumps(discourse_topic(each)).encode() for each in THREADS}
STRAYS = {
    "README.md": b'[Notes] on this export\n"Quoted" words, and more',
    "roster.csv": b"user_id,name,role\n1,Ana,student\n",
    "site.json": b'{"categories": []}',
    "tags.json": b"[]",
    "logo.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
    "__MACOSX/forum/._1.json": b"\x00\x05\x16\x07",
}
PACKED = {
    "zip": zipped(STRAYS | TOPICS),
    "tar": tarred(STRAYS | TOPICS),
    "tar.gz": tarred(TOPICS, "gz"),
    "tar.xz": lzma.compress(tarred(TOPICS)),
    "tar.bz2": bz2.compress(tarred(TOPICS)),
    "zip in tar": tarred({"./inner.zip": zipped(TOPICS)}),
    "gz in zip": zipped({f"{name}.gz": gzip.compress(content) for name, content in TOPICS.items()}),
    "workbook in zip": zipped({"posts.xlsx": WRITERS["xlsx"](THREADS)}),
}


@pytest.mark.parametrize("kind", PACKED)
def test_it_reads_any_archive_and_passes_over_strays(tmp_path, kind):
    assert [found.id for found in read(saved(tmp_path, "upload", PACKED[kind]))] == ["1", "2"]


def test_it_reads_a_folder(tmp_path):
    for name, content in (STRAYS | TOPICS).items():
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        saved(tmp_path, name, content)
    assert [found.id for found in read(tmp_path)] == ["1", "2"]


@pytest.mark.parametrize("length", [0, 1, 60])
def test_a_damaged_member_is_an_error_that_names_it(tmp_path, length):
    members = TOPICS | {"forum/3.json": TOPICS["forum/1.json"][:length]}
    with pytest.raises(HandraiseError, match=r"export\.zip/forum/3\.json.*cut short"):
        read(saved(tmp_path, "export.zip", zipped(members)))


@pytest.mark.parametrize(("kind", "end"), [("zip", -30), ("tar.gz", -4), ("tar.xz", -4), ("tar", 1024), ("tar", 1100)])
def test_a_cut_archive_is_never_taken_for_a_smaller_one(tmp_path, kind, end):
    with pytest.raises(HandraiseError, match="cut short"):
        read(saved(tmp_path, "upload", (tarred(TOPICS) if kind == "tar" else PACKED[kind])[:end]))


def test_nothing_recognised_is_an_error(tmp_path):
    with pytest.raises(HandraiseError, match="no posts in a known format"):
        read(saved(tmp_path, "upload", zipped({"README": "Hello", "site.json": "{}"})))


def test_the_preview_reads_only_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr("handraise_worker.forums.files.preview.POSTS_READ", 5)
    lines = b"".join(thread_line(thread(student(1), id=number)) for number in range(6))
    seen = preview(saved(tmp_path, "upload", lines + b"{cut"), ImportOptions(), name="upload")
    assert (seen.format, seen.threads, seen.is_whole, seen.headers, seen.problem) == ("Thread file", 5, False, [], None)


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("member", ["../outside.json", "a\\..\\..\\outside.json", "{folder}/outside.json"])
def test_it_refuses_a_member_that_points_outside(tmp_path, pack, member):
    (tmp_path / "in").mkdir()
    path = saved(tmp_path / "in", "upload", pack({member.format(folder=tmp_path): TOPICS["forum/1.json"]}))
    with pytest.raises(HandraiseError, match="outside the archive's folder"):
        read(path)
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_it_follows_no_link_in_an_archive(tmp_path):
    link = tarfile.TarInfo("link.json")
    link.type, link.linkname = (
        tarfile.SYMTYPE,
        str(saved(tmp_path, "other.json", thread_line(thread(student(9), id=9)))),
    )
    assert [found.id for found in read(saved(tmp_path, "upload", link.tobuf() + tarred(TOPICS)))] == ["1", "2"]


def test_it_reads_an_export_from_a_pipe():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"):
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(zipped({"posts.jsonl": b"".join(map(thread_line, THREADS))}))
        assert read(Path(f"/dev/fd/{reading}")) == THREADS
