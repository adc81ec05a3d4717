from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from handraise_models.flags import WINDOW, ScoredPost, Verdict, decide_flags, is_flagged
from tests.support.threads import NOON

CLEARS, KEEPS, FLAGS = Verdict.CLEARS, Verdict.KEEPS, Verdict.FLAGS


def scored(*posts):
    return [ScoredPost(thread, NOON + timedelta(hours=hours), score) for thread, hours, score in posts]


def verdicts(*posts, daily_number=2):
    return list(decide_flags(scored(*posts), daily_number))


def test_it_flags_a_post_that_outscores_all_but_a_few_of_the_last_day():
    assert verdicts(("a", 0, 0.9), ("b", 1, 0.8), ("c", 2, 0.7), ("d", 3, 0.85)) == [FLAGS, FLAGS, KEEPS, FLAGS]


def test_it_flags_a_middling_post_on_a_quiet_day():
    assert verdicts(("a", 0, 0.9), ("b", 1, 0.8), ("c", 30, 0.3))[-1] == FLAGS


def test_it_counts_a_busy_thread_once_and_never_against_itself():
    assert verdicts(("a", 0, 0.9), ("a", 1, 0.8), ("a", 2, 0.7), ("b", 3, 0.6), ("a", 4, 0.1)) == [FLAGS] * 5


def test_it_clears_with_a_post_in_the_lowest_tenth_even_on_a_quiet_day():
    assert verdicts(*((id, 0, 0.5) for id in range(20)), ("late", 100, 0.01))[-1] == CLEARS


def test_it_flags_a_post_that_could_not_be_scored():
    assert verdicts(("a", 0, 0.9), ("b", 1, 0.8), ("c", 2, None))[-1] == FLAGS


def test_it_keeps_a_flag_until_a_post_clears_it():
    assert is_flagged([FLAGS, KEEPS, None])
    assert is_flagged([CLEARS, FLAGS])
    assert not is_flagged([FLAGS, CLEARS, KEEPS])
    assert not is_flagged([KEEPS, None])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 60), st.integers(0, 8)), max_size=40), st.integers(1, 4))
def test_it_agrees_with_the_rule_worked_out_the_slow_way(drawn, daily_number):
    posts = scored(*sorted(drawn, key=lambda post: post[1]))

    def by_the_rule(post, before):
        if sum(other.score <= post.score for other in [*before, post]) <= (len(before) + 1) // 10:
            return CLEARS
        last_day = [other for other in before if post.created_at - other.created_at <= WINDOW]
        rivals = {other.thread for other in last_day if other.score >= post.score} - {post.thread}
        return FLAGS if len(rivals) < daily_number else KEEPS

    assert list(decide_flags(posts, daily_number)) == [by_the_rule(post, posts[:n]) for n, post in enumerate(posts)]
