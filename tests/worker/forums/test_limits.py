"""Each limit, met by a process that has far less memory than the input would fill."""

import gzip
import re
import subprocess
import sys
import tarfile

import pytest

from handraise.demo.local_server import LocalServer, Response
from handraise_models.thread_file import thread_line
from tests.support.exports import discourse_topic, saved, tarred, zipped
from tests.support.threads import student, thread

LINE = thread_line(thread(student(1)))
UNDER_A_CAP = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (400_000_000, 400_000_000))
try:
    exec(sys.argv[1])
except Exception as error:
    print(type(error).__name__, error)
"""
READ_FILE = """
from handraise_worker.forums.files import ImportOptions, read_export
sum(1 for _ in read_export(pathlib.Path(sys.argv[2]), ImportOptions()))
"""
READ_TOPIC = """
from handraise_models.repair import repaired, within_limits
from handraise_worker.forums.connector import Access, Listed
from handraise_worker.forums.discourse.live import Discourse
from handraise_worker.http import ForumClient
forum = Discourse(ForumClient(["127.0.0.1"]), Access(sys.argv[2]))
print([post.text for post in within_limits(repaired(forum.read_thread(Listed("1", "")))).posts])
"""


def under_a_cap(program, argument):
    return subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, program, argument], text=True)


def megabytes(count, of):
    """Gzip members may be joined, so a huge file costs nothing to make."""
    return gzip.compress(of * (1_000_000 // len(of))) * count


def tar_claiming(size, kind):
    member = tarfile.TarInfo("big")
    member.size, member.type = size, kind
    return gzip.compress(member.tobuf()) + megabytes(410, b"\x00")


def zip_claiming(size, member="threads.jsonl"):
    packed = zipped({member: LINE})
    size_at = packed.index(b"PK\x01\x02") + 24
    return packed[:size_at] + size.to_bytes(4, "little") + packed[size_at + 4 :]


def gzipped_again(times):
    return gzip.compress(gzipped_again(times - 1)) if times else LINE


TABLE = b"thread,author,date,text\n"
FILES = {
    "zip": (lambda: zip_claiming(3_000_000_000), "limit of 2 GB"),
    "workbook": (lambda: zip_claiming(600_000_000, "xl/workbook.xml"), "limit of 500 MB"),
    "outside": (lambda: tarred({"../outside.jsonl": LINE}), "outside the archive's folder"),
    "tar": (lambda: tar_claiming(3_000_000_000, tarfile.REGTYPE), "limit of 2 GB"),
    "tar header": (lambda: tar_claiming(410_000_000, tarfile.XHDTYPE), "header is over 1 MB"),
    "layers": (lambda: gzipped_again(9), "limit of 4 levels"),
    "JSON line": (lambda: gzip.compress(LINE + b'{"id": "') + megabytes(410, b"x"), "of 100 MB"),
    "JSON item": (lambda: gzip.compress(b'[{"id": "') + megabytes(410, b"x"), "limit of 100 MB"),
    "nesting": (lambda: b'{"posts": ' + b"[" * 5_000_000, "limit of 200 levels"),
    "post": (lambda: TABLE + b"1,ana,2026-03-01," + b"x" * 1_000_001, "line 2: .*limit of 1 MB"),
    "cell": (lambda: gzip.compress(TABLE + b'1,ana,2026-03-01,"') + megabytes(410, b"x" * 99 + b"\n"), "of 1 MB"),
    "row": (lambda: gzip.compress(TABLE + b'1,ana,2026-03-01,"') + megabytes(410, b'\n",,,,,,,"'), "line 2: .*limit"),
    "posts": (lambda: thread_line(thread(*map(student, range(50_001)))), "limit of 50,000 posts"),
}


@pytest.mark.parametrize("kind", FILES)
def test_it_refuses_a_file_past_a_limit(tmp_path, kind):
    make, message = FILES[kind]
    assert re.match(f"HandraiseError .*{message}", under_a_cap(READ_FILE, saved(tmp_path, "upload", make())))


def test_it_stops_unpacking_a_stream_that_gives_no_size_at_the_limit(tmp_path):
    # Unpacking the real 2 GB takes seconds. This is still more than the process may hold.
    lower_limit = "import handraise_worker.forums.files.unpack as unpack; unpack.MAX_UNPACKED_BYTES = 450_000_000"
    path = saved(tmp_path, "upload", megabytes(10_000, b"\x00"))
    assert re.match("HandraiseError .*limit of 0.45 GB unpacked", under_a_cap(lower_limit + READ_FILE, path))


def packed(body, times=1):
    return Response(body, headers={"Content-Encoding": ", ".join(["gzip"] * times)})


ANSWERS = {
    "size": (lambda: Response(b" " * 50_000_001), "^Unreadable .*more than 50 MB"),
    "gzip": (lambda: packed(megabytes(2_000, b" ")), "^Unreadable .*more than 50 MB"),
    "gzip twice": (lambda: packed(gzip.compress(megabytes(2_000, b" ")), 2), "^Unreadable .*more than once"),
    "nesting": (lambda: Response(b"[" * 5_000_000), "^Unreadable .*more than 200 levels"),
    "posts": (
        lambda: Response({"id": 1, "post_stream": {"posts": [], "stream": list(range(50_001))}}),
        "^Unreadable .*more than 50,000 posts",
    ),
    "post": (
        lambda: Response(discourse_topic(thread(student(1, text="x" * 20_000_000), student(2, text="Next")))),
        "too large to show.*'Next'",
    ),
}


@pytest.mark.parametrize("kind", ANSWERS)
def test_a_forums_answer_past_a_limit_spoils_only_its_own_thread_or_post(kind):
    make, outcome = ANSWERS[kind]

    class Forum(LocalServer):
        stop_check_seconds = 0.002

        def respond(self, request):
            return make()

    with Forum() as forum:
        assert re.search(outcome, under_a_cap(READ_TOPIC, forum.url))
