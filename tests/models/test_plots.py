from xml.etree import ElementTree

import pytest

from handraise_models.plots import bar_chart, heat_map, line_chart

HOSTILE = '"><script>'


@pytest.mark.parametrize(
    "svg",
    [
        line_chart(HOSTILE, {HOSTILE: [(0, 1), (1, 2)], "one point": [(3, 3)]}, x_label=HOSTILE),
        bar_chart(HOSTILE, {HOSTILE: 0}),
        heat_map(HOSTILE, {HOSTILE: [0]}, [HOSTILE]),
    ],
)
def test_it_keeps_labels_as_text(svg):
    chart = ElementTree.fromstring(svg)
    assert chart.get("aria-label") == HOSTILE
    assert HOSTILE in [text.text for text in chart.iter("text")]


def test_it_draws_bars_in_proportion():
    bars = ElementTree.fromstring(bar_chart("Posts", {"Mon": 10, "Tue": 40, "Wed": -20})).iter("rect")
    small, large, negative = (float(bar.get("height")) for bar in bars)
    assert (large / small, negative / small) == pytest.approx((4, 2), abs=0.02)


def test_it_tells_zero_from_nothing_to_measure():
    chart = ElementTree.fromstring(bar_chart("Answered", {"Mon": 0, "Tue": None, "Wed": 5}))
    assert [bar.findtext("title") for bar in chart.iter("rect")] == ["Mon: 0", "Wed: 5"]
    assert all(float(bar.get("height")) > 0 for bar in chart.iter("rect"))
    assert "Tue" in [text.text for text in chart.iter("text")]


def test_it_draws_larger_values_higher_and_further_right():
    line = ElementTree.fromstring(line_chart("Waits", {"a": [(0, 0.1), (5, 0.4)]})).find(".//polyline")
    (x1, y1), (x2, y2) = (map(float, point.split(",")) for point in line.get("points").split())
    assert x1 < x2
    assert y1 > y2


def test_it_draws_an_empty_frame_for_no_data():
    for svg in (line_chart("None", {}), bar_chart("None", {}), heat_map("None", {}, [])):
        assert ElementTree.fromstring(svg).get("role") == "img"
