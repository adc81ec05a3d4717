"""The commands that work on thread files alone, with no database: `fit`, `score` and `evaluate`."""

import os
from itertools import islice
from pathlib import Path

import click

from handraise.cli.output import json_option, print_json, print_table, show_progress
from handraise_models.errors import HandraiseError
from handraise_models.flags import DEFAULT_DAILY_NUMBER
from handraise_models.intervention.cuts import last_cut
from handraise_models.intervention.labels import label_history
from handraise_models.intervention.ranker import MODEL_NAMES, read_ranker, starter_ranker
from handraise_models.model_file import write_model_bytes
from handraise_models.plain import printable
from handraise_models.thread_file import read_threads

_THREADS_AT_ONCE = 1000

existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)
new_file = click.Path(dir_okay=False, writable=True, path_type=Path)
starter_option = click.option(
    "--starter",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="HANDRAISE_STARTER",
    show_envvar=True,
    help="A model file to use in place of the starter model.",
)
seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The random seed.")


@click.command()
@click.argument("history", type=existing_file)
@click.option("--out", required=True, type=new_file, help="The model file to write.")
@click.option("--model", type=click.Choice(MODEL_NAMES), default=MODEL_NAMES[0], show_default=True)
@click.option("--categories", type=click.IntRange(1, 16), help="How many latent categories a chain has.")
@starter_option
@seed_option
def fit(history: Path, out: Path, model: str, categories: int | None, starter: Path | None, seed: int) -> None:
    """Train a model on the thread file HISTORY, with no database."""
    from handraise_models.intervention.fitting import fit_ranker, latest_part, too_little

    _check_output(history, out)
    ranker = starter_ranker(starter)
    decisions = latest_part(label_history(list(read_threads(history))))
    if reason := too_little(decisions):
        message = f"{reason} Wrote the starter model to {out}."
    else:
        with show_progress() as progress:
            ranker = fit_ranker(decisions, model, base=ranker, n_states=categories, seed=seed, progress=progress)
        message = f"Trained {model} on {len(decisions):,} student posts, and wrote it to {out}."
    write_model_bytes(out, ranker.to_bytes())
    click.echo(message, err=True)


@click.command()
@click.argument("threads", type=existing_file)
@click.option("--model-file", type=existing_file, help="A file that `fit` wrote. By default, the starter model.")
@starter_option
@json_option
def score(threads: Path, model_file: Path | None, starter: Path | None, as_json: bool) -> None:
    """Score each thread of the file THREADS at its last post: the chance that staff answer within 7 days."""
    ranker = read_ranker(model_file) if model_file else starter_ranker(starter)
    unread = read_threads(threads)
    # Printed only at the end, so that a file with a bad line gives no output at all.
    scored: list[tuple[str, float, str]] = []
    while block := list(islice(unread, _THREADS_AT_ONCE)):
        scores = ranker.score([last_cut(thread) for thread in block]).tolist()
        scored += ((thread.id, value, thread.title) for thread, value in zip(block, scores, strict=True))
    if as_json:
        print_json({"id": thread_id, "score": value} for thread_id, value, _ in scored)
    else:
        # Plain lines, since laying out a table of many threads takes longer than scoring them.
        width = max((len(key) for key, _, _ in scored), default=0)
        lines = (printable(f"{value:.3f}  {key:{width}}  {title}") + "\n" for key, value, title in scored)
        click.echo("".join(lines), nl=False)


@click.command()
@click.argument("history", type=existing_file)
@click.option("--report", type=new_file, default="evaluation.html", show_default=True, help="The HTML report to write.")
@click.option(
    "--model", "models", type=click.Choice(MODEL_NAMES), multiple=True, help="Compare only these; may be repeated."
)
@click.option(
    "--daily-number",
    type=click.IntRange(min=1),
    default=DEFAULT_DAILY_NUMBER,
    show_default=True,
    help="How many threads the team can read in a day, for the replay.",
)
@click.option(
    "--paper-folds",
    type=click.IntRange(2, 10),
    default=5,
    show_default=True,
    help="Cross-validation folds in the dissertation's experiments.",
)
@click.option("--no-paper", is_flag=True, help="Skip the dissertation's experiments.")
@starter_option
@seed_option
@json_option
def evaluate(
    history: Path,
    report: Path,
    models: tuple[str, ...],
    daily_number: int,
    paper_folds: int,
    no_paper: bool,
    starter: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Compare the models on the thread file HISTORY, replay its queue, and repeat the dissertation's experiments."""
    from handraise_models.intervention.evaluation import compare
    from handraise_models.intervention.evaluation_report import render_report, tables
    from handraise_models.intervention.paper_experiments import run_experiments

    _check_output(history, report)
    base, threads = starter_ranker(starter), list(read_threads(history))
    with show_progress() as progress:
        names = models or MODEL_NAMES
        comparison = compare(threads, names, starter=base, daily_number=daily_number, seed=seed, progress=progress)
        paper = None if no_paper else run_experiments(threads, n_folds=paper_folds, seed=seed, progress=progress)
    report.write_text(render_report(history.name, threads, comparison, paper), encoding="utf-8", errors="replace")
    for table in tables(comparison, paper):
        if as_json:
            print_json(table.records())
        else:
            click.echo(f"\n{table.title}")
            print_table(list(table.columns.values()), table.texts())
    if paper is None and not no_paper:
        click.echo("Too few threads were answered, or too few left, for the dissertation's experiments.", err=True)
    click.echo(f"Wrote the report to {report}.", err=True)


def _check_output(history: Path, out: Path) -> None:
    """Before the work, so that none of it is wasted."""
    if not out.parent.is_dir():
        raise HandraiseError(f"Cannot write {out}: there is no folder {out.parent}.")
    if not os.access(out.parent, os.W_OK):
        raise HandraiseError(f"Cannot write {out}: the folder is read-only.")
    if out.exists() and out.samefile(history):
        raise HandraiseError(f"{out} is the history itself. Choose another file to write.")
