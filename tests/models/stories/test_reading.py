import gzip

import pytest

from handraise_models.errors import HandraiseError
from handraise_models.stories import reading
from handraise_models.stories.reading import read_document, read_documents


def test_it_reads_a_folder_of_texts_and_collections(tmp_path):
    (tmp_path / "Marsh").mkdir()
    (tmp_path / "Marsh" / "One.TXT").write_bytes(b"\xef\xbb\xbfTom ran.\r\n")
    (tmp_path / "more.jsonl.gz").write_bytes(gzip.compress(b'{"id": 7, "text": "Mary hid."}\n\n{"text": "It rained."}'))
    (tmp_path / "._One.txt").write_bytes(b"\xff")
    (tmp_path / "cover.png").write_bytes(b"\xff")
    assert [(each.id, each.text, each.author) for each in read_documents(tmp_path)] == [
        ("Marsh/One", "Tom ran.\n", "Marsh"),
        ("7", "Mary hid.", ""),
        ("more.jsonl.gz:2", "It rained.", ""),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tale.txt", "Zoë ran.".encode("cp1252"), "not UTF-8"),
        ("tale.txt", "Tom ran.".encode("utf-16"), "not UTF-8"),
        ("tale.txt.gz", gzip.compress(b"Tom ran.")[:-6], "not a whole gzip file"),
        ("tales.jsonl", b'{"text": "Tom ran."}\n{"title": "Two"}', "line 2: .*`text`"),
        ("tales.jsonl", b"\n", "is empty"),
        ("tale.pdf", b"", "holds no stories"),
    ],
)
def test_it_names_what_is_wrong_with_a_file(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HandraiseError, match=message):
        read_documents(tmp_path)


def test_it_refuses_a_story_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "LARGEST_STORY", 7)
    (tmp_path / "tale.txt").write_text("Tom ran.")
    with pytest.raises(HandraiseError, match="limit of 7 characters"):
        read_document(tmp_path / "tale.txt")
