"""Each real export against its twin, a thread file that was made from it separately."""

import tarfile
from collections import Counter
from itertools import islice

from handraise_models.thread_file import read_threads
from handraise_worker.forums.files import ImportOptions, read_export
from tests.support.shared import shared


def differences(name, options, staff=(), sample=None):
    found = {thread.id: thread for thread in read_export(sample or shared(f"data/forums/raw/{name}.tar.xz"), options)}
    assert not sample or len(found) == len(list(sample.rglob("*.json")))
    counts = Counter()
    for twin in read_threads(shared(f"data/forums/{name}.jsonl.gz")):
        if sample and twin.id not in found:
            continue
        posts = {post.id: post for post in found.pop(twin.id).posts}
        for expected in twin.posts:
            post = posts.pop(expected.id)
            assert post.created_at.replace(microsecond=0) == expected.created_at.replace(microsecond=0)
            role = "staff" if post.author in staff else post.role
            counts[f"{expected.role} -> {role}"] += role != expected.role
            counts["anonymous" if post.author is None else "author"] += post.author != expected.author
        counts.update(f"extra {post.kind}" for post in posts.values())
    counts["extra thread"] = len(found)
    return +counts


def test_the_discourse_archive_has_its_twins_posts_and_the_notices_that_the_twin_leaves_out(tmp_path):
    with tarfile.open(shared("data/forums/raw/discourse-help.tar.xz"), "r|xz") as archive:
        for topic in islice(filter(tarfile.TarInfo.isfile, archive), 500):
            archive.extract(topic, tmp_path, filter="data")
    # The twin keeps people's regular posts only, so it also lacks a moderator's post and the system user's topic.
    expected = {"extra notice": 5, "extra post": 1, "extra thread": 1}
    assert differences("discourse-help", ImportOptions(), sample=tmp_path) == expected


def test_the_piazza_archive_differs_only_where_piazza_says_more_than_its_twin():
    with tarfile.open(shared("data/forums/raw/piazza-course.tar.xz")) as archive:
        staff = archive.extractfile("piazza-course-staff.txt").read().decode().split()
    # The twin names those who hid from classmates, and its list misses TAs who wrote instructors' answers.
    assert differences("piazza-course", ImportOptions(), staff) == {"anonymous": 36, "student -> staff": 9}


def test_the_mooc_table_equals_its_twin_given_only_its_date_format():
    assert differences("mooc-ed", ImportOptions(date_format="%y/%m/%d %H:%M:%S"), ["296", "4219"]) == {}
