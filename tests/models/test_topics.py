from hypothesis import given, settings
from hypothesis import strategies as st

from handraise_models.topics import common_topics
from handraise_models.words import tokens


def test_it_prefers_a_phrase_to_its_words_and_counts_a_title_once():
    titles = ["Quiz 3 will not load", "Help with quiz 3", "QUIZ 3? Quiz 3!", "Quiz 4 deadline", "Deadline", "Hello"]
    assert common_topics(titles, 5) == [("quiz 3", [0, 1, 2]), ("deadline", [3, 4])]


def test_it_makes_no_topic_of_fillers_numbers_or_letters():
    assert common_topics(["A question about x", "Question about x please", "Help: 42", "How do I 42"], 5) == []


def test_it_joins_no_words_across_titles():
    assert {topic.phrase for topic in common_topics(["apple", "pie", "apple", "pie"], 5)} == {"apple", "pie"}


def test_it_spells_chinese_without_spaces_and_keeps_signs():
    titles = ["关于页面置换的问题", "页面置换报错", "C++ templates fail", "Using C++ templates", "More c++ templates"]
    assert [topic.phrase for topic in common_topics(titles, 5)] == ["c++ templates", "页面置换"]


def test_it_stops_at_the_number_asked_for():
    assert common_topics(["exam"] * 2 + ["lab"] * 3, 1) == [("lab", [2, 3, 4])]


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(["lab", "2", "the", "内", "存", "c#", "É", "?", ""])).map(" ".join)))
def test_it_gives_each_topic_only_titles_that_hold_it(titles):
    topics = common_topics(titles, 4)
    taken = [title for topic in topics for title in topic.titles]
    assert len(taken) == len(set(taken))
    for phrase, positions in topics:
        assert all(" ".join(tokens(phrase)) in " ".join(tokens(titles[position])) for position in positions)
