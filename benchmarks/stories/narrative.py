"""The narrative systems' benchmarks, by name."""

from collections.abc import Callable, Iterable

from benchmarks.stories import (
    narrative_continuation,
    narrative_descriptors,
    narrative_events,
    narrative_personas,
)
from benchmarks.stories.rows import Row

BENCHMARKS: dict[str, Callable[[], Iterable[Row]]] = {
    "descriptors": narrative_descriptors.coherence,
    "personas": narrative_personas.tropes,
    "persona-authors": narrative_personas.authors,
    "event-cloze": narrative_events.cloze,
    "event-order": narrative_events.order,
    "next-sentence": narrative_continuation.next_sentence,
    "endings": narrative_continuation.endings,
    "story-filter": narrative_continuation.story_filter,
}
