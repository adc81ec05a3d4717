import pytest

from handraise_models.intervention.ranker import starter_ranker
from tests.support.commands import records, run, write
from tests.support.histories import habitual_history


@pytest.fixture
def history(tmp_path):
    return write(tmp_path / "history.jsonl", habitual_history(150))


def test_it_scores_with_a_fitted_model_or_the_named_starter(history, tmp_path):
    model = tmp_path / "model"
    assert run("fit", history, "--out", model, "--model", "lcmm").exit_code == 0
    fitted = records(run("score", history, "--model-file", model, "--json"))
    assert [row["id"] for row in fitted] == [str(number) for number in range(150)]
    assert records(run("score", history, "--json", HANDRAISE_STARTER=str(model))) == fitted
    assert records(run("score", history, "--json")) != fitted
    assert "Thread 149" in run("score", history).stdout


@pytest.mark.parametrize("n_threads", [0, 20])
def test_it_writes_the_starter_for_a_tiny_history_and_says_why(tmp_path, n_threads):
    result = run("fit", write(tmp_path / "tiny.jsonl", habitual_history(n_threads)), "--out", tmp_path / "model")
    assert "nothing to learn from" in result.stderr
    assert (tmp_path / "model").read_bytes() == starter_ranker().to_bytes()


def test_it_prints_no_scores_for_a_file_with_a_bad_line(history):
    history.write_bytes(history.read_bytes() + b'{"id": \n')
    result = run("score", history, "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "line 151" in result.stderr


def test_it_refuses_bad_paths_before_any_work(history, tmp_path):
    before = history.read_bytes()
    assert "is the history itself" in run("fit", history, "--out", history).stderr
    assert "there is no folder" in run("fit", history, "--out", tmp_path / "absent" / "model").stderr
    assert "is not a handraise model file" in run("score", history, "--model-file", history).stderr
    assert history.read_bytes() == before


def test_it_evaluates_a_history_into_tables_and_a_report(history, tmp_path):
    report = tmp_path / "report.html"
    rows = records(run("evaluate", history, "--model", "lcmm", "--paper-folds", 2, "--report", report, "--json"))
    assert {row["experiment"] for row in rows} == {
        "forward",
        "replay",
        "mornings",
        "held_out",
        "categories",
        "ablation",
    }
    auc = {row["model"]: row["auc"] for row in rows if row["experiment"] == "forward"}
    assert auc["lcmm"] > max(auc["starter"], auc["Unanswered first"])
    everything = next(row for row in rows if row.get("model") == "Flag everything")
    assert everything["recall"] == 1
    assert report.read_text().count("<svg") == 6


def test_it_says_when_a_history_is_too_short_to_evaluate(tmp_path):
    result = run("evaluate", write(tmp_path / "tiny.jsonl", habitual_history(40)), "--report", tmp_path / "report.html")
    assert result.exit_code == 1
    assert "too short" in result.stderr
    assert not (tmp_path / "report.html").exists()
