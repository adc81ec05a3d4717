"""Invented exports in every format, for tests and benchmarks."""

import csv
import io
import json
import tarfile
import zipfile

import openpyxl

from handraise_models.thread_file import thread_line
from handraise_worker.forums.files import ImportOptions, read_export

HEADER = ["thread_id", "post_id", "title", "forum", "author", "role", "created_at", "text"]


def read(path, **options):
    return list(read_export(path, ImportOptions(**options), name=path.name))


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(members, compression=""):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_workbook(*sheets):
    workbook = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    packed = io.BytesIO()
    workbook.save(packed)
    return packed.getvalue()


def table_rows(threads):
    yield HEADER
    for thread in threads:
        for post in thread.posts:
            time = post.created_at.replace(tzinfo=None)
            yield [thread.id, post.id, thread.title, thread.forum, post.author, post.role, time, post.text]


def discourse_topic(thread):
    posts = [
        {
            "id": post.id,
            "post_number": number,
            "username": post.author,
            "staff": post.role == "staff",
            "created_at": post.created_at.isoformat(),
            "cooked": _html(post),
        }
        for number, post in enumerate(thread.posts, 1)
    ]
    return {"id": thread.id, "title": thread.title, "post_stream": {"posts": posts, "stream": [p["id"] for p in posts]}}


def mongo_documents(thread):
    for post in thread.posts:
        opens = post is thread.posts[0]
        yield {
            "_id": {"$oid": thread.id if opens else post.id},
            "_type": "CommentThread" if opens else "Comment",
            "author_id": post.author,
            "body": post.text,
            "created_at": {"$date": int(post.created_at.timestamp() * 1000)},
            **({"title": thread.title} if opens else {"comment_thread_id": {"$oid": thread.id}}),
        }


def moodle_rows(thread):
    for post in thread.posts:
        yield {
            "id": post.id,
            "discussion": thread.id,
            "parent": 0 if post is thread.posts[0] else thread.posts[0].id,
            "userid": post.author,
            "created": int(post.created_at.timestamp()),
            "subject": thread.title,
            "message": _html(post),
        }


def ed_thread(thread):
    url = f"https://ed.example/courses/1/discussion/{thread.id}"
    opener, *replies = (
        {
            "url": f"{url}?comment={post.id}",
            "user": {"name": post.author, "role": post.role},
            "created_at": post.created_at.isoformat(),
            "text": post.text,
        }
        for post in thread.posts
    )
    return opener | {"url": url, "number": 1, "title": thread.title, "comments": replies}


def piazza_thread(thread):
    opener, *replies = (
        {"id": post.id, "uid": post.author, "created": post.created_at.isoformat(), "subject": _html(post)}
        for post in thread.posts
    )
    history = [{"uid": opener["uid"], "subject": thread.title, "content": opener["subject"]}]
    return opener | {"nr": thread.id, "history": history, "children": [{"type": "followup"} | each for each in replies]}


def _html(post):
    return f"<p>{post.text.replace('&', '&amp;').replace('<', '&lt;')}</p>"


def _json(value):
    return json.dumps(value).encode()


def _moodle_table(threads):
    rows = [row for thread in threads for row in moodle_rows(thread)]
    return as_csv([rows[0], *(row.values() for row in rows)]).encode()


WRITERS = {
    "Thread file": lambda threads: b"".join(map(thread_line, threads)),
    "Discourse (tar.gz)": lambda threads: tarred({f"{t.id}.json": _json(discourse_topic(t)) for t in threads}, "gz"),
    "Open edX": lambda threads: b"\n".join(_json(document) for t in threads for document in mongo_documents(t)),
    "Moodle (JSON)": lambda threads: _json([[row for thread in threads for row in moodle_rows(thread)]]),
    "Moodle (CSV)": _moodle_table,
    "Ed": lambda threads: _json([ed_thread(thread) for thread in threads]),
    "Piazza (zip)": lambda threads: zipped({"class_content.json": _json([piazza_thread(t) for t in threads])}),
    "CSV": lambda threads: as_csv(table_rows(threads)).encode(),
    "xlsx": lambda threads: as_workbook(table_rows(threads)),
}
