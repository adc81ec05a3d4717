import os

import numpy as np
import pytest

from handraise_models.errors import HandraiseError
from handraise_models.model_file import load_model, pack_model, save_model, unpack_model

ARRAYS = {"weights": np.arange(6, dtype=np.float32).reshape(2, 3).T, "none": np.zeros((0, 2), bool)}
DATA = pack_model("toy", 2, {"words": ["题", "a\nb"], "n": 1}, ARRAYS)


def test_it_reads_back_what_it_saved(tmp_path):
    save_model(tmp_path / "model", "toy", 2, {"n": 1, "words": ["题", "a\nb"]}, dict(reversed(ARRAYS.items())))
    assert (tmp_path / "model").read_bytes() == DATA
    details, arrays = load_model(tmp_path / "model", "toy", 2)
    assert details == {"words": ["题", "a\nb"], "n": 1}
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


def test_it_notices_any_cut_or_changed_byte():
    for place in range(len(DATA)):
        for broken in (DATA[:place], DATA[:place] + bytes([DATA[place] ^ 1]) + DATA[place + 1 :]):
            with pytest.raises(HandraiseError, match=r"damaged|not a handraise model"):
                unpack_model(broken, "toy", 2)


@pytest.mark.parametrize(
    ("kind", "version", "message"), [("other", 2, "kind 'toy'"), ("toy", 1, "Upgrade"), ("toy", 3, "Train the model")]
)
def test_it_refuses_another_kind_or_version(kind, version, message):
    with pytest.raises(HandraiseError, match=message):
        unpack_model(DATA, kind, version)


def test_it_names_a_file_that_it_cannot_read_or_write(tmp_path):
    with pytest.raises(HandraiseError, match=r"Cannot read .*absent"):
        load_model(tmp_path / "absent", "toy", 2)
    with pytest.raises(HandraiseError, match=r"Cannot write .*absent"):
        save_model(tmp_path / "absent" / "model", "toy", 2, {}, {})


def test_it_replaces_only_an_ordinary_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "file").touch()
    for path in (tmp_path / "pipe", tmp_path / "file" / "model"):
        with pytest.raises(HandraiseError, match="Cannot write"):
            save_model(path, "toy", 2, {}, {})


def test_it_never_stores_objects():
    with pytest.raises(TypeError):
        pack_model("toy", 1, {}, {"objects": np.array([{}])})
