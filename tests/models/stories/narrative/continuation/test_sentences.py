from handraise_models.stories.narrative.continuation.sentences import read_sentences
from tests.support.narratives import parsed
from tests.support.stories import needs_parser

pytestmark = needs_parser


def test_a_sentence_reads_the_same_at_the_start_of_a_text_as_later():
    alone, later = (read_sentences(parse)[-1] for parse in parsed("Did she win?", "Tom waited. Did she win?"))
    assert alone == later
    assert (alone.subject, alone.tense) == ("she", "VBD")
