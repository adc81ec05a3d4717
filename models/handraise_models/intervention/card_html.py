"""A model's card as an HTML fragment, for the dashboard and for the evaluation report."""

from collections.abc import Mapping

import numpy as np
from markupsafe import Markup

from handraise_models.intervention.card import ModelCard
from handraise_models.intervention.cuts import PostKey
from handraise_models.plots import heat_map, line_chart, percent, templates

_MOST_BASELINES = 3


def render_card(card: ModelCard, post_texts: Mapping[PostKey, str]) -> Markup:
    """`post_texts` holds those of `card.typical_posts()` that still exist. Everything is escaped."""
    shares = np.linspace(0, 1, len(card.figures[0].gains)).tolist()
    own, *others = card.figures
    curves = {row.ranker: list(zip(shares, row.gains, strict=True)) for row in [own, *others[-_MOST_BASELINES:]]}
    gains_plot = line_chart(
        "The share of answered posts found, against the share of the list read",
        curves,
        x_label="Share of the list read",
        y_label="Answered posts found",
        x_format=percent,
        y_format=percent,
    )
    observed = [(group.predicted, group.answered) for group in card.calibration]
    top = max(map(max, observed))
    calibration_plot = line_chart(
        "The share of posts that staff answered, against their score",
        {card.figures[0].ranker: observed, "Perfect calibration": [(0, 0), (top, top)]},
        x_label="Score",
        y_label="Answered",
        x_format=percent,
        y_format=percent,
        dots=True,
    )
    lifts = {f"Category {number}": category.lifts for number, category in enumerate(card.categories, 1)}
    html = templates.get_template("card.html").render(
        card=card,
        post_texts=post_texts,
        top_fifth=np.interp(0.2, shares, card.figures[0].gains),
        gains_plot=gains_plot,
        calibration_plot=calibration_plot,
        category_plot=heat_map(
            "How common each trait is in each category", lifts, card.traits, value_format="{:.1f}".format
        ),
    )
    return Markup(html)
