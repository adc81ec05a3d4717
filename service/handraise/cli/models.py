"""The commands that work on thread files alone, with no database: `fit`, `score` and `evaluate`."""

from itertools import islice
from pathlib import Path

import click

from handraise.cli.output import json_option, print_json, print_table, show_progress
from handraise_models.intervention.cuts import last_cut
from handraise_models.intervention.labels import label_history
from handraise_models.intervention.ranker import MODEL_NAMES, read_ranker, starter_ranker
from handraise_models.model_file import write_model_bytes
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

    _refuse_to_overwrite(history, out)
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
        print_table(["Thread", "Score", "Title"], ((key, f"{value:.3f}", title) for key, value, title in scored))


def _refuse_to_overwrite(history: Path, out: Path) -> None:
    if out.exists() and out.samefile(history):
        raise click.UsageError(f"{out} is the history itself. Choose another file to write.")
