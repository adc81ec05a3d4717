"""Works out who says each speech, and to whom."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from handraise_models.stories.text.antecedents import is_vocative
from handraise_models.stories.text.name_finder import SPEECH_VERBS
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.text.references import PLURAL_FORMS, Form, Reference
from handraise_models.stories.text.story import NOBODY, Speech

TAG_REACH = 4  # Tokens between a quotation and its "said Tom".
SAME_TURN = 40  # Tokens of narration that a speaker's turn can span, within one paragraph.
SAME_CONVERSATION = 150
SCENE = 12  # References back in which a listener may be found when nobody answers.


@dataclass
class _Turn:
    speeches: list[range]
    speaker: int
    called: int = NOBODY  # Whom the speaker addresses by name.
    told: int = NOBODY  # Whom the narration says is addressed.


class Dialogue:
    """`characters` holds each reference's character, or NOBODY for an "I" or "you" that is still to be settled."""

    def __init__(self, parse: Parse, references: Sequence[Reference], characters: Sequence[int]) -> None:
        self.parse, self.references, self.characters = parse, references, characters
        self.heads = [reference.head for reference in references]

    def in_play(self, speeches: Sequence[range]) -> list[Speech]:
        """Each speech comes straight after its speaker's label."""
        turns = [_Turn([speech], self.characters[bisect_left(self.heads, speech.start) - 1]) for speech in speeches]
        for turn in turns:
            turn.called = self._called(turn.speeches[0])
        return self._addressed(turns)

    def in_prose(self, quotations: Sequence[range]) -> list[Speech]:
        conversations: list[list[_Turn]] = []
        for number, quotation in enumerate(quotations):
            previous = quotations[number - 1].stop if number else 0
            following = quotations[number + 1].start if number + 1 < len(quotations) else len(self.parse)
            paragraph = self.parse.paragraphs[self.parse.paragraph_of(quotation.start)]
            before = range(max(previous, paragraph.start), quotation.start)
            after = range(quotation.stop, min(following, paragraph.stop))
            if not number or quotation.start - previous > SAME_CONVERSATION:
                conversations.append([])
            self._add(conversations[-1], quotation, before, after)
        for turns in conversations:
            _alternate(turns)
        return [speech for turns in conversations for speech in self._addressed(turns)]

    def _add(self, turns: list[_Turn], quotation: range, before: range, after: range) -> None:
        tag = self._tag_after(quotation, after)
        tag = self._tag_before(before) if tag is None else tag
        speaker = NOBODY if tag is None else self.characters[tag]
        if not (turns and self._continues(turns[-1], before, speaker)):
            turns.append(_Turn([], NOBODY))
            if speaker == NOBODY:
                speaker = self._actor(before)
        turn = turns[-1]
        turn.speeches.append(quotation)
        turn.speaker = speaker if turn.speaker == NOBODY else turn.speaker
        turn.called = self._called(quotation) if turn.called == NOBODY else turn.called
        if tag is not None and turn.told == NOBODY:
            turn.told = self._told(tag)

    def _continues(self, turn: _Turn, before: range, speaker: int) -> bool:
        end = turn.speeches[-1].stop
        if NOBODY not in (speaker, turn.speaker):
            return speaker == turn.speaker and before.stop - end <= SAME_TURN
        runs_on = end == before.start == before.stop - 1  # A speech of several paragraphs closes only its last.
        return runs_on or (end == before.start and 2 < len(before) <= SAME_TURN)

    def _within(self, tokens: range) -> range:
        return range(bisect_left(self.heads, tokens.start), bisect_left(self.heads, tokens.stop))

    def _tag_after(self, quotation: range, after: range) -> int | None:
        parse = self.parse
        if parse.words[quotation[-1]] == ".":
            return None
        for number in self._within(after):
            reference = self.references[number]
            if reference.start - after.start > TAG_REACH:
                break
            if parse.deps[reference.head] != "poss" and parse.tags[reference.head] != "PRP$":
                around = range(after.start, min(reference.end + 2, after.stop))
                speaks = any(parse.lemmas[token] in SPEECH_VERBS for token in around)
                runs_on = parse.words[quotation[-1]] == "," or parse.words[after.start + 1].islower()
                return number if speaks or (runs_on and any(parse.pos[t] == "VERB" for t in around)) else None
        return None

    def _tag_before(self, before: range) -> int | None:
        parse = self.parse
        if len(before) < 3 or parse.words[before[-2]] not in (",", ":", "--", "—", "said"):
            return None
        verbs = [token for token in before if parse.lemmas[token] in SPEECH_VERBS]
        if not verbs:
            return None
        verb = verbs[-1]
        while (subject := parse.child(verb, "nsubj")) is None and parse.deps[verb] in ("conj", "advcl", "xcomp"):
            verb = parse.heads[verb]
        return next((number for number in self._within(before) if self.heads[number] == subject), None)

    def _actor(self, before: range) -> int:
        """The subject of the last main clause in the paragraph so far, who is usually the one to speak."""
        parse = self.parse
        for number in reversed(self._within(before)):
            head = self.heads[number]
            is_main = parse.deps[head] == "nsubj" and parse.deps[parse.heads[head]] in ("ROOT", "conj")
            if is_main and self.references[number].form not in PLURAL_FORMS:
                return self.characters[number]
        return NOBODY

    def _called(self, speech: range) -> int:
        for number in self._within(speech):
            reference = self.references[number]
            if reference.form == Form.NAME and is_vocative(self.parse, reference):
                return self.characters[number]
        return NOBODY

    def _told(self, tag: int) -> int:
        """The object in "said Tom to Becky" or "Tom asked her"."""
        parse = self.parse
        for number in range(tag + 1, min(tag + 3, len(self.heads))):
            head = self.heads[number]
            governor = parse.lemmas[parse.heads[head]]
            is_object = governor in ("to", "at") or (parse.deps[head] == "dobj" and governor in SPEECH_VERBS)
            if is_object and head - self.heads[tag] <= 2 * TAG_REACH:
                return self.characters[number]
        return NOBODY

    def _addressed(self, turns: Sequence[_Turn]) -> list[Speech]:
        speeches = []
        for number, turn in enumerate(turns):
            others = [turns[n].speaker for n in (number - 1, number + 1, number - 2, number + 2) if 0 <= n < len(turns)]
            options = (who for who in (turn.called, turn.told, *others) if who not in (NOBODY, turn.speaker))
            listener = next(options, NOBODY)
            listener = self._bystander(turn) if listener == NOBODY else listener
            speeches += [Speech(speech.start, speech.stop, turn.speaker, listener) for speech in turn.speeches]
        return speeches

    def _bystander(self, turn: _Turn) -> int:
        first = bisect_left(self.heads, turn.speeches[0].start)
        for number in reversed(range(max(0, first - SCENE), first)):
            is_one_person = self.references[number].form in (Form.NAME, Form.HE_OR_SHE, Form.I)
            if is_one_person and self.characters[number] not in (NOBODY, turn.speaker):
                return self.characters[number]
        return NOBODY


def _alternate(turns: Sequence[_Turn]) -> None:
    """Untagged turns go to whoever was just addressed, or else to whoever spoke the time before last."""
    for ordered in (turns, turns[::-1]):
        for number, turn in enumerate(ordered):
            if turn.speaker == NOBODY and number:
                last = ordered[number - 1]
                before_last = ordered[number - 2].speaker if number > 1 else NOBODY
                options = (last.called, last.told, before_last)
                turn.speaker = next((who for who in options if who not in (NOBODY, last.speaker, turn.called)), NOBODY)
