"""An evaluation's results as tables, for a terminal, a program or a page."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from handraise_models.intervention.card_html import render_card
from handraise_models.intervention.evaluation import STARTER, Comparison
from handraise_models.intervention.metrics import UNANSWERED_FIRST
from handraise_models.intervention.paper_experiments import CATEGORY_COUNTS, FLAG_EVERYTHING, PaperResults
from handraise_models.intervention.replay import CHANCE
from handraise_models.plots import bar_chart, line_chart, percent, templates
from handraise_models.threads import Thread

Cell = str | int | float | None


class Table(NamedTuple):
    key: str
    title: str
    columns: dict[str, str]
    """Each column's heading, by its name in JSON."""
    rows: Sequence[Sequence[Cell]]

    def records(self) -> Iterator[dict[str, Cell]]:
        return ({"experiment": self.key, **dict(zip(self.columns, row, strict=True))} for row in self.rows)

    def texts(self) -> list[list[str]]:
        return [[_text(cell) for cell in row] for row in self.rows]


def tables(comparison: Comparison, paper: PaperResults | None) -> list[Table]:
    forward = Table(
        "forward",
        f"Forward in time, mean of {comparison.n_folds} folds",
        {"model": "Model", "auc": "AUC", "auc_low": "From", "auc_high": "To", "ap": "Average precision"},
        [
            (row.ranker, row.auc.value, row.auc.low, row.auc.high, row.average_precision.value)
            for row in comparison.card.figures
        ],
    )
    replay = Table(
        "replay",
        "Replay of the queue",
        {
            "model": "Order",
            "daily_number": "Threads a day",
            "flagged": "Waits flagged",
            "answered_flagged": "Answered waits flagged",
            "answered_read": "Answered posts read in time",
        },
        comparison.replayed.days,
    )
    mornings = Table(
        "mornings",
        "The morning's top ten, if nothing is ever marked handled",
        {"model": "Order", "answered_in_top": "Answered threads in the top ten"},
        comparison.replayed.mornings,
    )
    return [forward, replay, mornings, *(_paper_tables(paper) if paper else [])]


def _paper_tables(paper: PaperResults) -> list[Table]:
    held_out = [(name, *results) for name, results in paper.held_out.items()]
    sweep = [(count, *(f1[count] for f1 in paper.sweep.values()), paper.flag_everything) for count in CATEGORY_COUNTS]
    ablation = [(group, f1, paper.flag_everything) for group, f1 in paper.ablation.items()]
    baseline = {"flag_everything": FLAG_EVERYTHING}
    return [
        Table(
            "held_out",
            "The dissertation's protocol, on the latest fifth of the threads",
            {"model": "Model", "precision": "Precision", "recall": "Recall", "f1": "F1"},
            held_out,
        ),
        Table(
            "categories",
            "Cross-validated F1, by the number of categories",
            {"categories": "Categories", **{name: name for name in paper.sweep}, **baseline},
            sweep,
        ),
        Table(
            "ablation",
            "Cross-validated F1 of paper-lr, by the features left out",
            {"without": "Left out", "f1": "F1", **baseline},
            ablation,
        ),
    ]


def render_report(title: str, threads: Sequence[Thread], comparison: Comparison, paper: PaperResults | None) -> str:
    """A whole page that needs no other file."""
    wanted = set(comparison.card.typical_posts())
    texts = {key: post.text for thread in threads for post in thread.posts if (key := (thread.id, post.id)) in wanted}
    plots = {"replay": _flag_plot(comparison)}
    if paper:
        lines = {name: list(f1.items()) for name, f1 in paper.sweep.items()}
        lines[FLAG_EVERYTHING] = [(count, paper.flag_everything) for count in CATEGORY_COUNTS]
        plots["categories"] = line_chart("F1 by the number of categories", lines, x_label="Categories", y_label="F1")
        plots["ablation"] = bar_chart("F1 by the features left out", paper.ablation, y_label="F1")
    return templates.get_template("evaluation.html").render(
        title=title,
        n_folds=comparison.n_folds,
        card=render_card(comparison.card, texts),
        tables=tables(comparison, paper)[1:],
        plots=plots,
    )


def _flag_plot(comparison: Comparison) -> Markup:
    lines = {
        name: [
            (0.0, 0.0),
            *((row.flagged, row.answered_flagged) for row in comparison.replayed.days if row.order == name),
        ]
        for name in (comparison.card.model, STARTER, CHANCE, UNANSWERED_FIRST)
    }
    return line_chart(
        "The share of answered waits flagged, against the share of all waits flagged",
        lines,
        x_label="Waits flagged",
        y_label="Answered waits flagged",
        x_format=percent,
        y_format=percent,
        dots=True,
    )


def _text(cell: Cell) -> str:
    if cell is None:
        return "-"
    return f"{cell:.3f}" if isinstance(cell, float) else str(cell)
