"""Where the narrative models' shipped weights are."""

from handraise_models.stories.estimator import WEIGHTS

EVENT_ORDER = WEIGHTS / "event_order.model"
STORY_FILTER = WEIGHTS / "story_filter.model"
NEXT_SENTENCE = WEIGHTS / "next_sentence.model"
ENDINGS = WEIGHTS / "endings.model"
