import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handraise_models.errors import HandraiseError
from handraise_models.stories.narrative.drawings import chains_page
from handraise_models.stories.narrative.event_chains import Cloze, EventChains, NarrativeChain
from handraise_models.stories.narrative.event_order import EventOrder
from handraise_models.stories.narrative.protagonists import find_chains
from handraise_models.stories.narrative.weights import EVENT_ORDER
from tests.support.narratives import drawn, read
from tests.support.stories import needs_parser

pytestmark = needs_parser

SCRIPTS = [
    ["X rob", "arrest X", "X plead", "convict X", "X escape"],
    ["X meet", "X date", "X propose", "X marry"],
    ["X apply", "hire X", "promote X", "X retire"],
]
NOISE = [f"X fidget{number}" for number in range(8)]


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    chains = [[event for event in script if rng.random() < 0.8] for script in SCRIPTS for _ in range(100)]
    for chain in chains:
        for event in drawn(rng, NOISE, 2):
            chain.insert(rng.integers(len(chain) + 1), event)
    return EventChains().fit(chains)


def test_it_recovers_planted_scripts_in_order(model):
    found = {tuple(chain.events): chain.arrows for chain in model.narrative_chains()}
    assert found == {tuple(script): [(step, step + 1) for step in range(len(script) - 1)] for script in SCRIPTS}


@pytest.mark.parametrize("script", SCRIPTS)
def test_it_fills_a_gap_with_the_scripts_event(model, script):
    (guesses,) = model.predict([Cloze(script[:2], [*script[3:], "X unheard"])], count=len(script))
    assert next(event for event in guesses if event not in script[:2] + script[3:]) == script[2]


def test_smoothing_keeps_one_meeting_below_many():
    chains = [["X rob", "arrest X"]] * 40 + [["X eat", "X sleep"]] * 40 + [["X juggle", "X yodel"]] * 2

    def rare_beats_common(smoothing):
        model = EventChains(smoothing=smoothing).fit(chains)
        at, pmi = model.events_.index, model.pmi()
        return pmi[at("X juggle"), at("X yodel")] > pmi[at("X rob"), at("arrest X")]

    assert rare_beats_common(1e-6) and not rare_beats_common(5)


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from("abcdef"), max_size=8), max_size=30))
def test_any_chains_give_a_symmetric_pmi_and_forward_arrows(chains):
    model = EventChains(smoothing=0.5).fit([*chains, *"aabbcc"])
    assert np.isfinite(model.pmi()).all() and model.pmi() == pytest.approx(model.pmi().T)
    assert all(earlier < later for chain in model.narrative_chains() for earlier, later in chain.arrows)


def test_a_saved_model_gives_the_same_chains(model, tmp_path):
    model.save(tmp_path / "model")
    assert EventChains.load(tmp_path / "model").narrative_chains() == model.narrative_chains()


def test_it_refuses_too_few_events():
    with pytest.raises(HandraiseError, match="Too little text for event chains"):
        EventChains().fit([["X run", "X hide"]])


def test_a_chain_follows_its_protagonist_through_pronouns_and_passives():
    (story,) = read("Tom robbed a bank. He was arrested. Mary visited him, and she wept.")
    assert find_chains(story) == [["X rob", "arrest X", "visit X"], ["X visit", "X weep"]]


def test_an_event_told_out_of_turn_is_moved_back():
    (story,) = read("Tom resigned after he had stolen the money.")
    assert find_chains(story) == [["X resign", "X steal"]]
    assert find_chains(story, EventOrder.load(EVENT_ORDER)) == [["X steal", "X resign"]]


def test_the_graph_has_a_box_for_each_event_and_a_line_for_each_arrow():
    page = chains_page([NarrativeChain(["X <b>", "X run", "X hide"], [(0, 1), (0, 2)], 1.0)])
    assert (page.count('class="event"'), page.count('class="arrow"')) == (3, 2)
    assert "X &lt;b&gt;" in page
