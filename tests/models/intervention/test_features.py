from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from handraise_models.intervention.cuts import Cut, last_cut, lone_post, student_cuts
from handraise_models.intervention.features import Features, Texts
from handraise_models.intervention.fitting import fit_ranker
from handraise_models.intervention.labels import label_history
from handraise_models.intervention.paper_features import PaperFeatures
from handraise_models.intervention.ranker import starter_ranker
from handraise_models.intervention.windows import DAY, Windows
from tests.support.histories import habitual_history
from tests.support.threads import NOON, staff, student, thread

TEXTS = ["", "zebra table?", "thanks, solved", "still not working", "同问？", "otter notes"]
post_fields = st.fixed_dictionaries(
    {
        "author": st.sampled_from(["ana", "ben", None]),
        "role": st.sampled_from(["student", "student", "staff"]),
        "text": st.sampled_from(TEXTS),
        "deleted": st.sampled_from([False, False, False, True]),
        "kind": st.sampled_from(["post", "post", "post", "bot"]),
    }
)
quick = settings(max_examples=40)


@pytest.fixture(scope="module")
def rankers():
    decisions = label_history(habitual_history(150))
    return [fit_ranker(decisions, name) for name in ("blend", "paper-gcm")]


def threads_of(fields, **more):
    return thread(*(student(number, hours=number**2, **each) for number, each in enumerate(fields)), **more)


@quick
@given(st.lists(post_fields, min_size=1, max_size=30), st.lists(post_fields, max_size=4))
def test_it_reads_nothing_that_came_after_a_decision(rankers, before, after):
    alone, index = threads_of(before), len(before) - 1
    longer = threads_of(before + after)
    crowd = [Cut(longer, place) for place in range(len(longer.posts))]
    urgency = starter_ranker().urgency
    among, by_itself = (Features(Windows(cuts), urgency).named for cuts in (crowd, [last_cut(alone)]))
    np.testing.assert_allclose(among[index], by_itself[0])
    for ranker in rankers:
        assert ranker.score(crowd)[index] == pytest.approx(ranker.score([last_cut(alone)])[0])
    # Votes and resolution are final totals, so only the published models may read them.
    settled = replace(
        longer, resolved=True, closed=True, posts=[replace(p, votes=9, accepted=True) for p in longer.posts]
    )
    assert rankers[0].score([Cut(settled, index)]) == pytest.approx(rankers[0].score([last_cut(alone)]))


@quick
@given(st.lists(post_fields, min_size=1, max_size=40))
def test_it_reads_only_the_opening_post_and_the_latest_20_that_count(rankers, fields):
    whole = threads_of([{"author": "ana"}, *fields, *[{"author": "ben"}] * 8])
    counted = [post for post in whole.posts if post.counts]
    trimmed = replace(whole, posts=[counted[0], *counted[1:][-20:]])
    for ranker in rankers:
        assert ranker.score([last_cut(whole)]) == pytest.approx(ranker.score([last_cut(trimmed)]))


def test_it_scores_far_apart_cuts_of_one_thread_as_it_scores_each(rankers):
    long = threads_of([{"author": f"s{n % 7}", "text": TEXTS[n % 5], "deleted": n == 0} for n in range(120)])
    cuts = [Cut(long, index) for index in (119, 0, 3, 60, 60, 81)]
    for ranker in rankers:
        assert ranker.score(cuts) == pytest.approx([ranker.score([cut])[0] for cut in cuts])


def test_it_scores_a_cut_alike_whichever_earlier_cuts_come_with_it(rankers):
    cuts = student_cuts(thread(*((staff if n == 15 else student)(n, f"s{n % 5}", hours=n) for n in range(1, 40))))
    for ranker in [starter_ranker(), *rankers]:
        assert ranker.score(cuts) == pytest.approx([ranker.score([cut])[0] for cut in cuts])


def test_it_reads_each_post_of_a_giant_thread_once():
    giant = thread(*(student(number) for number in range(5000)))
    assert len(Windows(student_cuts(giant)).posts) == 5000
    assert len(Windows([last_cut(giant)]).posts) == 21


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        ("It is NOT solved", "still", "solved"),
        ("This still isn't solved.", "still", "solved"),
        ("It hasn't been resolved", "still", "solved"),
        ("I haven't figured it out", "still", "solved"),
        ("That has not solved the problem", "still", "solved"),
        ("None of that worked", "still", "solved"),
        ("It was not solved, and then I fixed it", "solved", "same"),
        ("Thanks in advance", "help", "thanks"),
        ("same problem here", "same", "broken"),
        ("I can't wait to start problem 2", "innocent", "broken"),
        ("问题解决了，谢谢", "solved", "still"),
        ("问题还是没有解决", "still", "solved"),
        ("Sigue sin funcionar", "still", "solved"),
    ],
)
def test_it_finds_the_longest_cue(text, present, absent):
    columns = Texts([text]).columns
    assert (columns[present][0] > 0, columns[absent][0] > 0) == (True, False)


@pytest.mark.parametrize(
    ("cue", "true", "false"),
    [
        ("solved", "Ah, I see.", "I see an error"),
        ("solved", "Now it works", "Tell me how it works."),
        ("solved", "好的，谢谢", "有更好的办法"),
        ("same", "I have the same problem", "They are the same. Problem four differs"),
        ("broken", "There is a problem with the video", "I liked the last problem"),
        ("broken", "I get an error", "Call print_error or error(code)"),
        ("graded", "My grade is low", "I teach 7th grade, and build with grade"),
        ("graded", "The quiz is long", "It is in ~/labs/quiz"),
        ("broken_work", "The quiz will not load", "The quiz was fun. " + "word " * 40 + "Python crashed"),
        ("question_mark", "Is it https://example.org/watch ?", "See https://example.org/watch?v=1"),
        ("question_mark", "Have you seen https://example.org/a?", "Open http://localhost:8080/run?x=1"),
        ("question_mark", "How do I call `mean`?", "I call `mean`"),
        ("broken", "报错（见图）", "见图"),
        ("broken", "It doesn't work(see the picture)", "It raises error(3)"),
        ("same", "me too ", "It gave me too much"),
        ("same", "Me too\r\n", "Me, too many"),
        ("solved", "that works :)", "one that works well"),
        ("help", "[quote=a][quote=b]x[/quote][/quote] Please", "[quote=a]Please help [quote=b]x[/quote][/quote] Hi"),
        ("mention", "Ask @ana", "Write to ana@example.org"),
        ("help", "[quote=ben]Hello[/quote] Please help", "[quote=ben]Please help[/quote] Hello"),
        ("help", "> Hello\nPlease help", "> Please help\nHello"),
    ],
)
def test_it_finds_a_cue_only_where_the_writer_means_it(cue, true, false):
    features = Features(Windows([lone_post(true), lone_post(false)]), starter_ranker().urgency)
    assert (features.wording[cue] > 0).tolist() == [True, False]


def test_it_finds_no_cue_across_two_posts():
    assert not Texts(["it is the same", "problem"]).columns["same"].any()


def test_it_computes_the_published_features():
    posts = [
        student(1, None, hours=0, text="Hello, why this error? I submit the quiz.", votes=2),
        student(2, "ben", hours=4, text="Thank you. Same problem in the reading.", votes=1, endorsed=True),
        staff(3, hours=5),
    ]
    course = thread(
        *posts, title="Lectures and exams", deadlines=(NOON + timedelta(hours=10), NOON - timedelta(days=9))
    )
    features, start = PaperFeatures(Windows([Cut(course, 1)]), 100 * DAY), NOON.timestamp()
    flat, numbers = features.flat(features.forums)
    assert numbers.tolist() == [1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 11, 12, 13, 14, 15]
    times = [start, start + 4 * 3600, 2, 1, 1, 3, start + 2 * 3600, 7200**2, 8 * 3600]
    assert flat[0].tolist() == [1, 1, 1, 1, *times, 3, 2, 1, 1]
    emission, transition, ending = features.structure()
    np.testing.assert_allclose(emission, [[2, 0, 1, 2, 1, np.log(240), 0], [0, 1, 0, 1, 0, np.log(400), 1 / 600]])
    assert transition[1, [0, 2]].tolist() == [1, 7]
    assert 0 < transition[1, 1] < 1
    np.testing.assert_allclose(ending, [[1, 0, np.log(400)]])
