import gzip
import io
import re
import zipfile
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handraise_models.errors import HandraiseError
from handraise_models.waits import open_waits
from handraise_worker.forums.files import read_staff_list
from tests.support.exports import HEADER, as_csv, as_workbook, read, saved, table_rows, zipped
from tests.support.threads import staff, student, thread

THREADS = [
    thread(student(1, "José", text='It says "closed", twice;\nwhy?'), staff(2), forum="Quizzes"),
    thread(student(3, None), id=2, title="Café"),
]
ROWS = list(table_rows(THREADS))
BODY = ROWS[1:]
SAVED = {
    "clean": as_csv(ROWS),
    "semicolons": "sep=;\n" + as_csv(ROWS, delimiter=";"),
    "tabs in UTF-16": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "byte-order mark": as_csv(ROWS).encode("utf-8-sig"),
    "gzipped": gzip.compress(as_csv(ROWS).encode()),
    "title and blank rows": as_csv([["Forum, spring"], [], HEADER, BODY[0], [""] * 8, *BODY[1:], []]),
    "other headers": as_csv([["Topic ID", "ID", "SUBJECT", "Category", "User", "Role", "Posted at", "Body"], *BODY]),
    "the fields' own names": as_csv(
        [["thread", "post", "title", "forum", "author", "role", "created_at", "text"], *BODY]
    ),
    "text under 'post'": as_csv([[*HEADER[:-1], "Post"], *BODY]),
    "reversed": as_csv([row[::-1] for row in [HEADER, *BODY[::-1]]]),
    "total row": as_csv([*ROWS, ["Total", 3, *[""] * 6]]),
    "pasted twice": as_csv(ROWS + ROWS),
    "through pandas": as_csv([["", *HEADER], *([0, f"{row[0]}.0", *row[1:]] for row in BODY)]),
    "workbook": as_workbook([["Notes"]], [["Forum"], [], HEADER, *([int(row[0]), *row[1:]] for row in BODY)]),
    "a sheet a thread": as_workbook(ROWS[:3], [HEADER, BODY[2]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_it_reads_a_table_however_it_was_saved(tmp_path, way):
    assert read(saved(tmp_path, "upload", SAVED[way])) == THREADS


def altered_workbook(tmp_path, old, new):
    with zipfile.ZipFile(io.BytesIO(as_workbook(ROWS))) as workbook:
        parts = {name: workbook.read(name) for name in workbook.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    assert old in parts[sheet]
    return saved(tmp_path, "posts.xlsx", zipped(parts | {sheet: parts[sheet].replace(old, new, 1)}))


def test_it_reads_every_row_of_a_sheet_that_states_a_wrong_size(tmp_path):
    assert read(altered_workbook(tmp_path, b"<sheetData>", b'<dimension ref="A1:B2"/><sheetData>')) == THREADS


def test_it_refuses_a_workbook_that_defines_xml_entities(tmp_path):
    with pytest.raises(HandraiseError, match="the workbook is damaged"):
        read(altered_workbook(tmp_path, b"<worksheet", b'<!DOCTYPE worksheet [<!ENTITY a "aaaa">]><worksheet'))


def table(tmp_path, *rows, header="thread,author,date,text"):
    return saved(tmp_path, "posts.csv", "\n".join([header, *rows]))


def times(tmp_path, *dates, **options):
    path = table(tmp_path, *(f'{number},ana,"{date}",Hi' for number, date in enumerate(dates)))
    return [found.posts[0].created_at for found in read(path, **options)]


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-25T14:30:00Z",
        "2026-03-25 14:30:00 UTC",
        "2026-03-25 15:30:00 +0100",
        "2026/3/25 14:30",
        "2026年3月25日 14:30",
        "25/03/2026 14:30",
        "25.3.2026, 14:30",
        "3/25/26 2:30 PM",
        "14:30 25-03-2026",
        "03/25/2026 10:30 AM EDT",
        "25/03/2026 16:30 UTC+2",
        "Wednesday, 25 March 2026, 2:30 PM",
        "Mar 25th, 2026 at 2:30pm",
        "25-Mar-26 14:30",
        "Wed Mar 25 2026 15:30:00 GMT+0100 (Central European Standard Time)",
        "1774449000",
        "1774449000000",
        "46106.6041666667",
    ],
)
def test_it_reads_every_spelling_of_a_date(tmp_path, spelling):
    assert times(tmp_path, spelling) == [datetime(2026, 3, 25, 14, 30, tzinfo=UTC)]


@pytest.mark.parametrize(
    "date", ["", "soon", "25 March", "March 2026", "14:30", "05 10 2015", "2015/25/10", "31/31/2026"]
)
def test_it_refuses_a_date_that_it_would_have_to_guess(tmp_path, date):
    with pytest.raises(HandraiseError, match=r"posts\.csv, line 2: .*date"):
        times(tmp_path, date)


def test_the_whole_column_decides_between_day_and_month(tmp_path):
    assert times(tmp_path, "05/10/2015", "13/10/2015")[0].month == 10
    assert times(tmp_path, "05/10/2015", "10/13/2015")[0].month == 5
    with pytest.raises(HandraiseError, match=r"line 3: '10/13/2015' .* than '13/10/2015' at posts\.csv, line 2"):
        times(tmp_path, "13/10/2015", "10/13/2015")


def test_an_ambiguous_date_gets_formats_that_work_when_pasted(tmp_path):
    with pytest.raises(HandraiseError, match=r"line 2: '05/10/15 2:30 PM' is ambiguous. Give --date-format") as refusal:
        times(tmp_path, "05/10/15 2:30 PM")
    offered = re.findall(r"'(%[^']+)'", str(refusal.value))
    found = [f"{times(tmp_path, '05/10/15 2:30 PM', date_format=each)[0]:%F %H}" for each in offered]
    assert found == ["2015-10-05 14", "2015-05-10 14", "2005-10-15 14"]


def test_the_time_zone_applies_only_to_times_that_name_none(tmp_path):
    found = times(tmp_path, "2026-01-15 12:00", "2026-07-15 12:00", "2026-07-15T12:00Z", timezone="europe/paris")
    assert [time.hour for time in found] == [11, 10, 12]
    assert times(tmp_path, "2026-01-15 12:00", timezone="-03:30")[0].strftime("%H:%M") == "15:30"
    with pytest.raises(HandraiseError, match=r"'CST' .* --timezone"):
        times(tmp_path, "2026-01-15 12:00 CST")


@pytest.mark.parametrize("header", ["Date,Time", "Date,Post time", "Date created,Time created"])
@pytest.mark.parametrize(
    "cells", ["2026-03-25,14:00", "25/03/2026,2 PM", "2026-03-25,2026-03-25 14:00", "1774447200,14:00"]
)
def test_it_joins_a_date_column_and_a_time_column(tmp_path, header, cells):
    [found] = read(table(tmp_path, f"1,ana,{cells},Hi", header=f"Thread,Author,{header},Text"))
    assert found.posts[0].created_at == datetime(2026, 3, 25, 14, tzinfo=UTC)


@pytest.mark.parametrize("time", ["14.30", "1430", "0.604"])
def test_it_refuses_a_time_of_day_that_it_would_drop(tmp_path, time):
    path = table(tmp_path, f"1,ana,2026-03-25,{time},Hi", header="thread,author,date,time,text")
    with pytest.raises(HandraiseError, match=r"line 2: .* is not a time of day.* --column time="):
        read(path)
    assert read(path, columns={"time": ""})[0].posts[0].created_at.hour == 0


CELLS = {
    "thread": ("t1", "t1"),
    "post": ("90", "91"),
    "title": ("Quiz will not load", "Quiz will not load"),
    "forum": ("Week 1", "Week 1"),
    "author": ("u1", "u2"),
    "name": ("Ana Lopez", "Ben Okri"),
    "text": ("I get a blank page.", "Same"),
}


def headed(tmp_path, **headers):
    """A table of two posts in one thread, with these fields under these headers."""
    rows = [["2026-03-25", *(CELLS[field][row] for field in headers)] for row in (0, 1)]
    return saved(tmp_path, "posts.csv", as_csv([["date", *headers.values()], *rows]))


@pytest.mark.parametrize(
    "vague",
    [
        {"post": "Post"},
        {"post": "Comment"},
        {"post": "Message"},
        {"text": "Post"},
        {"text": "Message"},
        {"post": "Comment", "text": "Post"},
        {"post": "Post", "text": "Comment"},
        {"thread": "Topic"},
        {"thread": "Topic ID", "title": "Discussion"},
        {"thread": "Discussion", "title": "Thread"},
        {"title": "Topic", "forum": "Forum"},
        {"title": "Subject", "forum": "Topic"},
        {"name": "Name"},
        {"author": "Name"},
    ],
    ids=str,
)
def test_the_cells_decide_a_header_with_two_meanings(tmp_path, vague):
    headers = {"thread": "thread id", "author": "user", "text": "text"} | vague
    [found] = read(headed(tmp_path, **headers))
    post = found.posts[0]
    meant = {"thread": found.id, "post": post.id, "title": found.title, "forum": found.forum}
    meant |= {"author": post.author, "name": post.name, "text": post.text}
    assert {field: meant[field] for field in headers} == {field: CELLS[field][0] for field in headers}


@pytest.mark.parametrize("spelling", ["9,001", "9\xa0001", "9\u202f001", "9001.0", "9.001E+03", "９００１"])
def test_an_id_survives_a_spreadsheets_number_formats(tmp_path, spelling):
    path = table(tmp_path, f'"{spelling}","{spelling}",ana,2026-03-25,Hi', header="thread,post,author,date,text")
    assert [(found.id, found.posts[0].id) for found in read(path)] == [("9001", "9001")]


@pytest.mark.parametrize("post_id", ["{3F2504E0-4F89}", "帖1", "Post 1", "first"])
def test_an_unusual_id_is_kept_beside_a_short_message(tmp_path, post_id):
    [found] = read(table(tmp_path, f"1,{post_id},ana,2026-03-25,Hi", header="thread,id,author,date,message"))
    assert (found.posts[0].id, found.posts[0].text) == (post_id, "Hi")


def test_titles_tell_threads_apart_where_there_are_no_ids(tmp_path):
    [found] = read(headed(tmp_path, title="Discussion", name="Name", text="Post"))
    assert (found.id, found.title, found.posts[0].author) == ("Quiz will not load", "Quiz will not load", "Ana Lopez")


@pytest.mark.parametrize("header", ["post", "comment", "message"])
def test_ids_are_never_taken_for_the_text(tmp_path, header):
    with pytest.raises(HandraiseError, match=r"line 1: no column was recognised as text. Give --column text="):
        read(headed(tmp_path, thread="thread", post=header, author="author"))


@pytest.mark.parametrize(
    ("header", "cells", "doubt", "answer"),
    [
        ("thread,post", "1,Welcome", "'post' could be the text or the post", {"text": "post"}),
        ("thread,post,comment", "1,Is it due?,It is", "'comment' or 'post' could be the text", {"text": "post"}),
        ("topic,text", "Week 1,Hi", "'topic' could be the thread or the title or the forum", {"thread": "topic"}),
        ("thread id,topic,text", "1,The first quiz,Hi", "could be the title or the forum", {"forum": "topic"}),
        ("topic id,thread,text", "7,1,Hi", "'topic id' or 'thread' could be the thread", {"thread": "thread"}),
        ("thread,id,post,text", "1,1,90,Hi", "'post' or 'id' could be the post", {"post": "post"}),
        ("thread,name,text", "1,Late work,Hi", "'name' could be the name or the title", {"title": "name"}),
    ],
)
def test_it_asks_about_a_header_that_the_cells_leave_open(tmp_path, header, cells, doubt, answer):
    path = table(tmp_path, f"ana,2026-03-25,{cells}", header=f"author,date,{header}")
    with pytest.raises(HandraiseError, match=rf"line 1: .*{doubt}\. Give .*--column {next(iter(answer))}=HEADER"):
        read(path)
    assert len(read(path, columns=answer)) == 1


@pytest.mark.parametrize("header", ["Posted", "Time"])
@pytest.mark.parametrize("day", ["2026-03-25", "2026-03-25 00:00:00"])
def test_it_takes_the_column_with_the_time_over_one_with_only_the_date(tmp_path, header, day):
    [found] = read(table(tmp_path, f"1,ana,{day},2026-03-25 14:30,Hi", header=f"thread,author,Date,{header},text"))
    assert found.posts[0].created_at == datetime(2026, 3, 25, 14, 30, tzinfo=UTC)


def test_posts_without_ids_keep_their_order_and_get_the_same_ids_from_a_newer_export(tmp_path):
    rows = [f"1,{author},2026-03-25,{number}" for number, author in enumerate(["zoe", "ta", "zoe", "ana"] * 3)]
    [older] = read(table(tmp_path, *rows))
    [newer] = read(table(tmp_path, "1,ben,2026-03-26,New", *rows[:0:-1], "1,zoe,2026-03-25,Edited"))
    assert [post.text for post in older.posts] == [str(number) for number in range(12)]
    assert [post.id for post in newer.posts[:12]] == [post.id for post in older.posts]


def test_a_reply_to_one_entry_leaves_the_others_waiting(tmp_path):
    rows = ["1,1,0,ta,TA,2026-03-01,Prompt", "1,2,1,ana,,2026-03-02,A", "1,3,1,ben,,2026-03-03,B"]
    path = table(tmp_path, *rows, "1,4,2,ta,TA,2026-03-04,Good", header="thread,id,parent,author,role,date,text")
    assert [wait.latest.author for wait in open_waits(read(path)[0])] == ["ben"]


def test_an_anonymous_row_loses_its_author_and_name(tmp_path):
    header = "thread,user id,full name,anonymous,is_staff,date,text"
    [found] = read(table(tmp_path, "1,7,Ana,TRUE,0,2026-03-01,A", "1,8,Ben,FALSE,1,2026-03-02,B", header=header))
    assert [(p.author, p.name, p.role) for p in found.posts] == [(None, None, "student"), ("8", "Ben", "staff")]


def test_markup_is_read_only_where_the_whole_cell_is_markup(tmp_path):
    [found] = read(table(tmp_path, "1,ana,2026-03-01,<p>a &lt; b</p>", "1,ana,2026-03-02,Is </p> needed?"))
    assert [post.text for post in found.posts] == ["a < b", "Is </p> needed?"]


def test_tags_among_the_words_are_markup_only_when_told(tmp_path):
    path = table(tmp_path, "1,ana,2026-03-01,I chose <i>this</i> &amp; that")
    assert [read(path, html=html)[0].posts[0].text for html in (False, True)] == [
        "I chose <i>this</i> &amp; that",
        "I chose this & that",
    ]


def test_it_refuses_sheets_that_each_number_their_threads_from_one(tmp_path):
    quiz = thread(student(1), title="Quiz", forum="Week 1")
    moved, other = (thread(student(2), title=title, forum="Week 2") for title in ("Re: Quiz", "Lab"))
    assert len(read(saved(tmp_path, "a.xlsx", as_workbook(table_rows([quiz]), table_rows([moved]))))[0].posts) == 2
    with pytest.raises(HandraiseError, match=r"'Sheet1', row 2: .* another title and forum than at .*'Sheet', row 2"):
        read(saved(tmp_path, "b.xlsx", as_workbook(table_rows([quiz]), table_rows([other]))))


def test_sheets_without_forums_share_a_thread_only_if_they_repeat_its_title_or_a_post(tmp_path):
    def beside_a_quiz(*posts, title):
        sheets = table_rows([thread(student(1), title="Quiz")]), table_rows([thread(*posts, title=title)])
        return read(saved(tmp_path, "posts.xlsx", as_workbook(*sheets)))

    assert len(beside_a_quiz(student(2), title="RE: Quiz")[0].posts) == 2
    assert len(beside_a_quiz(student(1), student(2), title="Renamed")[0].posts) == 2
    with pytest.raises(HandraiseError, match=r"'Sheet1', row 2: .* another title than at .* --column title="):
        beside_a_quiz(student(2), title="Lab")


@pytest.mark.parametrize("title", ["Quiz will not load", "Quiz 1", "Welcome"])
def test_a_reply_joins_the_thread_that_its_subject_names(tmp_path, title):
    [found] = read(table(tmp_path, f"{title},ana,2026-03-01,Help", f"RE: Re: {title},ta,2026-03-02,Fixed"))
    assert (found.title, len(found.posts)) == (title, 2)


def test_it_refuses_one_title_in_two_forums_where_titles_are_the_ids(tmp_path):
    rows = [f"Week {week},About the quiz,ana,2026-03-0{week},Hi" for week in (1, 2)]
    with pytest.raises(HandraiseError, match=r"line 3: .* another forum than at .* --column forum="):
        read(table(tmp_path, *rows, header="forum,discussion,author,date,text"))


@pytest.mark.parametrize("writer", ["Student Name", "Email", "Last name", "Submitted by"])
def test_it_asks_before_making_every_post_anonymous(tmp_path, writer):
    path = table(tmp_path, "1,Ana,student,2026-03-01,Hi", header=f"thread,{writer},role,date,text")
    with pytest.raises(HandraiseError, match=f"'{writer}' could be the author. Give --column author="):
        read(path)
    assert [read(path, columns={"author": header})[0].posts[0].author for header in (writer, "")] == ["Ana", None]


def one_post(tmp_path, **cells):
    row = {"thread": 1, "author": "ana", "role": "", "date": "2026-03-01", "text": "Hi", "length": "=LEN(E2)"} | cells
    return saved(tmp_path, "posts.xlsx", as_workbook([list(row), list(row.values())]))


@pytest.mark.parametrize(("field", "formula"), [("author", "=A1"), ("role", '="TA"'), ("text", "=TRIM(Raw!A2)")])
def test_it_refuses_a_formula_with_no_saved_result(tmp_path, field, formula):
    with pytest.raises(HandraiseError, match=f"row 2: the formula in the column '{field}' has no saved result"):
        read(one_post(tmp_path, **{field: formula}))


def test_words_that_were_saved_as_a_formula_stay_words(tmp_path):
    assert read(one_post(tmp_path, text="=) thanks"))[0].posts[0].text == "=) thanks"


def test_a_formula_gives_its_saved_result(tmp_path):
    with zipfile.ZipFile(one_post(tmp_path, author="=3+4")) as workbook:
        parts = {name: workbook.read(name).replace(b'fullCalcOnLoad="1"', b"") for name in workbook.namelist()}
    calculated = {name: re.sub(rb"<v ?/>|<v></v>", b"<v>7</v>", part) for name, part in parts.items()}
    assert read(saved(tmp_path, "posts.xlsx", zipped(calculated)))[0].posts[0].author == "7"


def test_a_database_dump_may_start_a_post_with_a_quotation_mark(tmp_path):
    [found] = read(table(tmp_path, '1\tana\t2026-03-01\t"Closed" it says', header="thread\tauthor\tdate\ttext"))
    assert found.posts[0].text == '"Closed" it says'


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,ana,2026-03-01,Hello, there", "more cells than the header"),
        ("1,ana,2026-03", "3 of the header's 4 cells"),
        ('1,ana,2026-03-01,"Hello', "never closed"),
        (",ana,2026-03-01,Hello", "'thread' is empty"),
        ("1.23457E+17,ana,2026-03-01,Hello", "turned an id into"),
        ("#REF!,ana,2026-03-01,Hello", "turned an id into"),
    ],
)
def test_it_refuses_a_row_that_it_would_misread(tmp_path, row, message):
    with pytest.raises(HandraiseError, match=rf"posts\.csv, line 4: .*{message}"):
        read(table(tmp_path, '1,ana,2026-03-01,"Two\nlines"', row))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"body": "text"}}, "'body' is not a field"),
        ({"columns": {"text": "Words"}}, "no column 'Words'"),
        ({"timezone": "../Mars"}, "is unknown"),
        ({"encoding": "ansi-ish"}, "--encoding 'ansi-ish' is unknown"),
        ({"encoding": "zlib"}, "--encoding 'zlib' is unknown"),
        ({"date_format": "%Q"}, "does not fit --date-format"),
    ],
)
def test_it_names_a_wrong_option(tmp_path, options, message):
    with pytest.raises(HandraiseError, match=message):
        read(table(tmp_path, "1,ana,25/03/2026,Hi"), **options)


@pytest.mark.parametrize(("text", "encoding"), [("请问作业", "gbk"), ("Привет", "cp1251"), ("“Café”", "Windows-1252")])
def test_it_asks_for_an_encoding_that_it_would_garble(tmp_path, text, encoding):
    path = saved(tmp_path, "posts.csv", f"thread,author,date,text\n1,ana,2026-03-01,{text}".encode(encoding))
    with pytest.raises(HandraiseError, match=r"line 2: the text is not UTF-8. Give --encoding"):
        read(path)
    assert read(path, encoding=encoding)[0].posts[0].text == text
    assert read_staff_list(saved(tmp_path, "staff.txt", text.encode(encoding)), encoding) == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_it_reads_characters_that_straddle_a_buffer(tmp_path, encoding):
    rows = [[number, "ana", "2026-03-01", "请问😀" * 40_000] for number in range(5)]
    path = saved(tmp_path, "posts.csv", as_csv([["thread", "author", "date", "text"], *rows]).encode(encoding))
    assert [found.posts[0].text for found in read(path)] == [row[3] for row in rows]


@settings(max_examples=40)
@given(st.lists(st.text(",;\t|\"'\n é😀a"), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(tmp_path_factory, texts, separator):
    threads = [thread(*(student(number, text=text.strip()) for number, text in enumerate(texts)))]
    content = as_csv(table_rows(threads), delimiter=separator)
    assert read(saved(tmp_path_factory.getbasetemp(), "any.csv", content)) == threads


@pytest.mark.parametrize("named", [None, "cp1252"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_reads_a_staff_list_in_unicode_whatever_the_tables_encoding(tmp_path, encoding, named):
    content = '# Spring\r\nu1 \r\n\r\n"Núñez, José"\r\n296,\r\nu1'.encode(encoding)
    assert read_staff_list(saved(tmp_path, "staff.txt", content), named) == ["u1", "Núñez, José", "296"]


@pytest.mark.parametrize("content", [b"\n", as_workbook([["u1"]]), b"u1\n" * 400_000], ids=["empty", "xlsx", "huge"])
def test_it_refuses_what_is_no_staff_list(tmp_path, content):
    with pytest.raises(HandraiseError, match="staff list"):
        read_staff_list(saved(tmp_path, "staff.txt", content))
