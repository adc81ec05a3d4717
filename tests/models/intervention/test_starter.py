"""Common sense, in the model that ships and in one that has learned a course."""

from datetime import timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from handraise_models.intervention.cuts import last_cut, lone_post
from handraise_models.intervention.fitting import fit_ranker
from handraise_models.intervention.labels import label_history
from handraise_models.intervention.ranker import SHIPPED_STARTER, starter_ranker
from handraise_models.intervention.starter import RatedPost, build_starter, main
from tests.support.commands import write
from tests.support.histories import habitual_history
from tests.support.threads import NOON, staff, student, thread

QUESTION = student(1, "ana", hours=0, text="My loop in problem 2 never ends. What am I doing wrong?")
ANSWER = staff(2, hours=1, text="Check the condition on line 3.")
PEER = student(2, "ben", hours=1, text="Check the condition on line 3.")


def after(*posts, text, author="ana"):
    return last_cut(thread(*posts, student(9, author, hours=2, text=text), title="Problem 2"))


def opening(title, text, **fields):
    return last_cut(thread(student(1, text=text), title=title, **fields))


MORE_AND_LESS_URGENT = {
    "broken exam, introduction": (
        opening("Final exam is broken", "The exam page shows an error and will not let me submit. It is due tonight."),
        opening("Hello everyone", "Hi, my name is Ana and I am from Lima. Looking forward to the course!"),
    ),
    "broken exam, plain question": (
        opening("Final exam is broken", "The exam page shows an error and will not let me submit. It is due tonight."),
        opening("Week 2", "How do I get the mean in part two?"),
    ),
    "peers' chat, closing thanks after staff": (
        after(QUESTION, PEER, text="I used a list there.", author="cy"),
        after(QUESTION, ANSWER, text="Perfect, thanks."),
    ),
    "question, remark after staff": (
        last_cut(thread(QUESTION, title="Problem 2")),
        after(QUESTION, ANSWER, text="To me they are just tools.", author="ben"),
    ),
    "the same in Spanish": (
        opening("Examen", "El examen no carga y no puedo entregar."),
        opening("Hola a todos", "Me llamo Ana y soy de Lima."),
    ),
    "the same in Chinese": (
        opening("考试", "考试页面打不开，无法提交。"),
        opening("大家好", "我叫小明，很高兴认识大家。"),
    ),
    "same problem, peer's answer": (
        after(QUESTION, text="Same problem here.", author="ben"),
        after(QUESTION, text="You need to add one to the counter inside the loop.", author="ben"),
    ),
    "question, solved": (last_cut(thread(QUESTION, title="Problem 2")), after(QUESTION, text="Solved, thanks!")),
    "peer's answer, solved": (last_cut(thread(QUESTION, PEER)), after(QUESTION, PEER, text="Solved, thanks!")),
    "did not work, worked": (
        after(QUESTION, ANSWER, text="That did not work."),
        after(QUESTION, ANSWER, text="Thanks, that worked."),
    ),
    "did not work, worked, in Chinese": (
        after(QUESTION, ANSWER, text="还是不行"),
        after(QUESTION, ANSWER, text="解决了，谢谢"),
    ),
    "question, solved after staff": (
        last_cut(thread(QUESTION, title="Problem 2")),
        after(QUESTION, ANSWER, text="Solved, thanks!"),
    ),
    "near a deadline, far from one": (
        opening("Problem 2", QUESTION.text, deadlines=(NOON + timedelta(hours=5),)),
        opening("Problem 2", QUESTION.text, deadlines=(NOON + timedelta(days=30),)),
    ),
    "unanswered, answered": (last_cut(thread(QUESTION)), last_cut(thread(QUESTION, ANSWER))),
}


@pytest.fixture(scope="module", params=["starter", "trained"])
def ranker(request):
    return starter_ranker() if request.param == "starter" else fit_ranker(label_history(habitual_history(60)))


@pytest.mark.parametrize("pair", MORE_AND_LESS_URGENT)
def test_it_has_common_sense(ranker, pair):
    more, less = ranker.score(MORE_AND_LESS_URGENT[pair])
    assert more > less


@pytest.mark.parametrize(
    ("pair", "side", "reason", "word"),
    [
        ("broken exam, introduction", 0, "A problem with graded work (“will not let”)", "error"),
        ("broken exam, introduction", 1, "Reads like an introduction (“looking forward to the course”)", "my name is"),
        ("same problem, peer's answer", 0, "Has the same problem", "same problem"),
        ("question, solved", 1, "Says it is solved", "solved"),
        ("did not work, worked", 0, "Says it is still not solved (“did not work”)", "did not work"),
        ("the same in Chinese", 0, "A problem with graded work (“打不开”)", "打不开"),
    ],
)
def test_it_gives_the_reason_that_a_person_would(pair, side, reason, word):
    (explanation,) = starter_ranker().explain([MORE_AND_LESS_URGENT[pair][side]])
    assert explanation.reasons[0] == reason
    assert word in explanation.words


def test_it_leads_with_what_a_post_says_and_says_once_where_it_stands():
    talk = [(staff if n % 2 else student)(n, hours=n / 9, text="Try the other loop.") for n in range(2, 8)]
    (explanation,) = starter_ranker().explain([after(QUESTION, *talk, text="Which loop do you mean?")])
    assert explanation.reasons[:2] == ["Asks “Which loop do you mean?”", "The asker is back after a staff reply"]
    assert sum("staff" in reason.lower() for reason in explanation.reasons) == 1


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Is np.mean safe on an empty list? Any ideas?", "Asks “Is np.mean safe on an empty list?”"),
        ("One more thing: which table\x1b is meant?", "Asks “which table is meant?”"),
        ("Is it " + "very " * 30 + "long?", "Asks “Is it " + "very " * 16 + "ver…”"),
        ("Is Dr. Lee holding office hours?", "Asks “Is Dr. Lee holding office hours?”"),
        ("Is it on https://example.org/notes?", "Asks “Is it on https://example.org?”"),
        ("Why?", "Asks a question"),
        ("The grader crashed. Which loop do you mean?", "A problem with graded work (“crashed”)"),
    ],
)
def test_it_leads_with_what_sets_a_post_apart_or_else_with_its_question(text, reason):
    (explanation,) = starter_ranker().explain([opening("Week 2", text)])
    assert explanation.reasons[0] == reason


def test_it_explains_each_post_as_it_would_alone():
    cuts = [cut for pair in MORE_AND_LESS_URGENT.values() for cut in pair]
    assert starter_ranker().explain(cuts) == [starter_ranker().explain([cut])[0] for cut in cuts]


def test_it_does_not_say_that_an_opening_post_shares_a_problem():
    (explanation,) = starter_ranker().explain([opening("Loops", "Both loops give the same error.")])
    assert not any("same" in reason for reason in explanation.reasons)


def test_it_ships_a_small_model_that_remembers_no_post():
    assert SHIPPED_STARTER.stat().st_size < 5_000_000
    starter = starter_ranker()
    assert not len(starter.seen)
    # The weights of the forums' words, forum names and staff ids follow the named features and the intercept.
    assert not np.any(starter.weights.whole[len(starter.typical) + 1 :])


@pytest.mark.parametrize(("n_threads", "message"), [(20, "nothing to learn from"), (60, "rated.csv, line 2")])
def test_it_builds_no_starter_from_bad_files(tmp_path, n_threads, message):
    forum, rated, out = write(tmp_path / "forum", habitual_history(n_threads)), tmp_path / "rated.csv", tmp_path / "out"
    rated.write_text("course,text,urgency\nc,Help,high\n")
    result = CliRunner().invoke(main, [str(forum), "--urgency", str(rated), "--out", str(out)])
    assert message in result.stderr
    assert not out.exists()


def test_it_builds_a_starter_that_reads_urgency_from_the_rated_posts():
    rated = [
        RatedPost("c", lone_post(f"{word} {n}"), rating)
        for n in range(40)
        for word, rating in [("ibis", 6), ("emu", 1)]
    ]
    urgent, calm = build_starter([label_history(habitual_history(60))], rated).score(
        [lone_post("ibis"), lone_post("emu")]
    )
    assert urgent > calm + 0.1
