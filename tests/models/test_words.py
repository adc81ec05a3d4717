import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handraise_models.words import hash_words, join_hashes, tokens


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Quiz 2 won't LOAD!", ["quiz", "2", "won", "t", "load"]),
        ("C++ or C#, not a+b or #3", ["c++", "or", "c#", "not", "a", "b", "or", "3"]),
        ("关于lab1的问题", ["关", "于", "lab1", "的", "问", "题"]),
        ("テスト", ["テ", "ス", "ト"]),
        ("งาน", ["ง", "า", "น"]),
        ("Straße E\u0301te\u0301 ＬＡＢ", ["strasse", "été", "lab"]),
        ("हिन्दी में", ["हिन्दी", "में"]),
        ("\x00\ud800 ❤️", []),
    ],
)
def test_it_finds_words_in_any_script(text, expected):
    assert tokens(text) == expected


def test_it_keeps_signs_on_request():
    assert tokens("why？ @ana", signs=True) == ["why", "?", "@", "ana"]


@settings(max_examples=60)
@given(st.lists(st.text("ab+# ?题é\n", max_size=12), max_size=6))
def test_it_hashes_a_word_the_same_wherever_it_stands(texts):
    words = hash_words(texts, signs=True)
    for text, start, end in zip(texts, words.offsets, words.offsets[1:], strict=False):
        alone = hash_words(tokens(text, signs=True), signs=True)
        assert words.hashes[start:end].tolist() == alone.hashes.tolist()


def test_it_hashes_texts_longer_than_a_block():
    words = hash_words(["first", "word " * 60_000, "", "word"])
    assert words.offsets.tolist() == [0, 1, 60_001, 60_001, 60_002]
    assert len(set(words.hashes[1:].tolist())) == 1


def test_it_keeps_the_hashes_that_model_files_rely_on():
    a, b = hash_words(["a"]).hashes, hash_words(["b"]).hashes
    assert (a.tolist(), b.tolist()) == ([3761708825], [718772166])
    assert join_hashes(a, b) != join_hashes(b, a)


def test_it_imports_neither_scipy_nor_scikit_learn():
    code = "import sys, handraise_models.words; sys.exit('scipy' in sys.modules or 'sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
