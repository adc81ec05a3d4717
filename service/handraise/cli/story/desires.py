"""`desires`: whether wishes come true."""

from dataclasses import dataclass
from pathlib import Path

import click

from handraise.cli.output import json_option, print_json, print_table, show_progress
from handraise.cli.story.learning import existing_file
from handraise_models.errors import HandraiseError


@dataclass
class _Line:
    id: str | int
    desire: str
    after: str | list[str] | None
    before: str | list[str] | None = None


@click.command()
@click.argument("file", type=existing_file)
@json_option
def desires(file: Path, as_json: bool) -> None:
    """Say whether each wish in FILE came true. Its lines are JSON with `id`, `before`, `desire` and `after`."""
    from handraise_models.stories.desires.features import describe_wishes
    from handraise_models.stories.desires.model import DesireModel
    from handraise_models.stories.desires.wishes import Passage
    from handraise_models.stories.reading import read_records
    from handraise_models.stories.text.language import check_english

    lines = read_records(file, _Line)
    if blank := next((line for line in lines if not line.desire.strip()), None):
        raise HandraiseError(
            f"{file}: the `desire` of {blank.id} is empty. It must be the sentence that states the wish."
        )
    passages = [Passage(line.desire, _joined(line.after), _joined(line.before)) for line in lines]
    check_english("\n".join(f"{passage.desire} {passage.after}" for passage in passages), str(file))
    with show_progress() as progress:
        fulfilled = DesireModel.shipped().predict(describe_wishes(passages, progress)).tolist()
    answers = zip(lines, fulfilled, strict=True)
    if as_json:
        print_json({"id": line.id, "fulfilled": answer} for line, answer in answers)
    else:
        print_table(
            ("Id", "Fulfilled", "Wish"), ((line.id, "yes" if answer else "no", line.desire) for line, answer in answers)
        )


def _joined(text: str | list[str] | None) -> str:
    return " ".join(text) if isinstance(text, list) else text or ""
