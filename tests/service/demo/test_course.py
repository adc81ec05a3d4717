from datetime import timedelta

from handraise.demo.course import InventedCourse, Reply
from handraise_models.waits import HORIZON, open_waits, staff_answers
from tests.support.threads import NOON

COURSE = InventedCourse(NOON)


def test_it_has_eight_weeks_of_threads_with_no_title_twice():
    posts = [post for thread in COURSE.threads for post in thread.posts]
    assert "invented" in COURSE.title
    assert len({thread.title for thread in COURSE.threads}) == len(COURSE.threads) >= 300
    assert len({int(post.id) for post in posts}) == len(posts)
    assert all(NOON - timedelta(weeks=8) <= post.created_at <= NOON for post in posts)
    assert InventedCourse(NOON).threads == COURSE.threads


def test_it_has_a_queue_with_some_long_waits_and_a_backlog():
    waits = [waits for waits in map(open_waits, COURSE.threads) if waits]
    current = [each for each in waits if any(NOON - wait.latest.created_at < HORIZON for wait in each)]
    assert 25 <= len(current) <= 40
    assert sum(NOON - each[0].since > timedelta(hours=24) for each in current) >= 3
    assert len(waits) > len(current)


def test_staff_answer_problems_far_more_than_chatter():
    def share_answered(forum):
        threads = [t for t in COURSE.threads if t.forum == forum and NOON - t.posts[0].created_at > HORIZON]
        return sum(t.posts[0].id in staff_answers(t) for t in threads) / len(threads)

    assert share_answered("Quizzes") > 0.75
    assert share_answered("Lounge") < 0.25


def test_it_never_runs_out_of_posts():
    course = InventedCourse(NOON)
    posts = {thread.id: {post.id for post in thread.posts} for thread in course.threads}
    titles = [thread.title for thread in course.threads]
    for minute in range(1, 1001):
        now = NOON + timedelta(minutes=minute)
        event = course.next_post(now)
        if isinstance(event, Reply):
            assert event.post.created_at == now
            assert event.post.id not in posts[event.thread_id]
            assert event.post.reply_to in {None, *posts[event.thread_id]}
            posts[event.thread_id].add(event.post.id)
        else:
            assert event.id not in posts
            posts[event.id] = {post.id for post in event.posts}
            titles.append(event.title)
    first_titles = titles[: len(course.threads) + 20]
    assert len(set(first_titles)) == len(first_titles)
