import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handraise_store import ingest, members, queue
from handraise_store.queue import View
from handraise_worker.jobs.score import score_job
from tests.support.courses import add_user, listed, load
from tests.support.threads import staff, student, thread

pytestmark = [pytest.mark.both_databases, pytest.mark.usefixtures("stated_scores")]

TEXTS = {
    "c++": "My C++ build fails",
    "c": "Plain C is graded or not",
    "c#": "Is C# allowed? It's near my_function()",
    "chinese": "请问lab2的内存怎么分配？",
    "shuffled": "存在内部的分配",
    "japanese": "データ分析の課題ができません",
    "thai": "ส่งการบ้านไม่ได้",
    "korean": "과제를 제출할 수 없어요",
    "russian": "Не открывается ЗАДАНИЕ",
    "french": "L’élève a reçu une Straße",
    "arabic": "لم أجد الوَاجِب",
    "hindi": "परीक्षा कब है",
    "long": "x" * 5000,
}
FINDS = {
    "c++": ["c++"],
    "C#": ["c#"],
    "c": ["c"],
    "grade": ["c"],
    "gra": [],
    "fails build": ["c++"],
    "build graded": [],
    '"build" OR graded': [],
    "NOT or": ["c"],
    "NEAR(it's": ["c#"],
    "my_function": ["c#"],
    "内存": ["chinese"],
    "内存 分配": ["chinese"],
    "lab2": ["chinese"],
    "分配": ["chinese", "shuffled"],
    "データ": ["japanese"],
    "การบ้าน": ["thai"],
    "과제": ["korean"],
    "задание": ["russian"],
    "eleve recu strasse": ["french"],
    "ÉLÈVE": ["french"],
    "ｂｕｉｌｄ": ["c++"],
    "الواجب": ["arabic"],
    "परीक्षा": ["hindi"],
    "x" * 5000: ["long"],
    "#1": [],
    "%": [],
    "' & ! \\ :* \0": [],
}


def test_it_finds_words_in_any_script_and_reads_no_operators(app):
    course = load(app, *(thread(student(n, text=text), id=id, title="") for n, (id, text) in enumerate(TEXTS.items())))
    assert {query: sorted(listed(app, course, search=query)) for query in FINDS} == FINDS


def test_it_searches_titles_and_replies_of_the_readers_threads_alone(app):
    load(app, thread(student(1, text="variance")), slug="other")
    course = load(
        app,
        thread(student(1), id="title", title="Variance"),
        thread(student(2), staff(3, text="Use the variance."), id="reply", cohort="A"),
        thread(student(4, text="variance"), id="hidden", cohort="B"),
    )
    ta = add_user(app, teaches=[course], cohorts=["A"])
    assert listed(app, course, View.ALL, user=ta, search="variance") == ["reply", "title"]
    assert listed(app, course, user=ta, search="variance") == ["title"]


def test_it_forgets_words_that_were_edited_away_or_deleted(app):
    course = load(app, thread(student(1, text="alpha"), student(2, text="beta")))
    with app.db.write() as session:
        edited = [thread(student(1, text="gamma"))]
        ingest.save_threads(session, course.id, edited, ingest.Source.live(app.now()), app.now())
    score_job(app, course.id, lambda *progress: None)
    assert [listed(app, course, View.ALL, search=word) for word in ("alpha", "beta", "gamma")] == [[], [], ["1"]]


def test_it_takes_any_text_as_a_filter(app):
    seat = members.Seat(load(app, thread(student(1))))

    @settings(max_examples=40)
    @given(st.text(st.characters() | st.sampled_from("\"'\\*:&|()+#-^\0 ")))
    def check(text):
        with app.db.read() as session:
            chosen = queue.Filter(forum=f"{text}?", cohort=text, search=text)
            assert queue.ranked_rows(session, [seat], chosen, app.now()) == []

    check()
