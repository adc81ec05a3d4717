"""Follows the characters through a text, one reference at a time."""

from collections.abc import Iterable, Mapping, Sequence

from handraise_models.stories.text.references import PLURAL_FORMS, Form, Reference
from handraise_models.stories.text.story import NOBODY, Gender

NEW_NAME = 0.3  # Lowers the odds that a name brings in someone new, since a split character costs more than a slip.
FAME = 0.25  # A character's votes grow with how often the text names it, to this power.
# They fade as others are named and it is not, or one slip would capture a whole chapter of "she".
_FADING = (1, 1, 1, 0.8, 0.6, 0.4, 0.2, 0.1, 0.03)


class Tracker:
    """Characters with a name are numbered first. Each new nameless one takes the next number."""

    def __init__(self, genders: Sequence[Gender], name_counts: Mapping[int, int]) -> None:
        self.genders = list(genders)
        self.named_later: dict[int, int] = {}  # "A stranger" who turns out to be Mr. Hyde.
        self._n_named = len(genders)
        self._name_counts = name_counts
        self._groups: set[int] = set()
        self._namings = [0] * len(Gender)  # How often anyone of each gender has been named so far.
        self._last_described: dict[int, list[int]] = {}  # `_namings` at each character's last name or noun.

    def place(self, reference: Reference, bearer: int, options: Iterable[tuple[int, float]], barred: int) -> int:
        """`bearer` is the character that the reference names, if any, and `barred` is one that it cannot mean.

        `options` are its candidates' characters, each with its odds.
        """
        who = bearer if bearer in self._last_described else self._choose(reference, bearer != NOBODY, options, barred)
        if bearer != NOBODY:
            if who not in (NOBODY, bearer):
                self.named_later[who] = bearer
            who = bearer
            self._namings[reference.gender] += 1
        elif who == NOBODY:
            who = len(self.genders)
            self.genders.append(Gender.UNKNOWN)
            if reference.form in PLURAL_FORMS:
                self._groups.add(who)
        self.genders[who] = self.genders[who] or reference.gender
        if reference.form >= Form.NOUN or who not in self._last_described:
            self._last_described[who] = self._namings.copy()
        return who

    def _choose(self, reference: Reference, is_name: bool, options: Iterable[tuple[int, float]], barred: int) -> int:
        votes = {NOBODY: 0.0}
        for option, odds in options:
            who = self.named_later.get(option, option)
            votes[who] = votes.get(who, 0.0) + odds
        gender, is_group = reference.gender, reference.form in PLURAL_FORMS
        best, most = NOBODY, votes.pop(NOBODY) * (NEW_NAME if is_name else 1)
        for who, odds in votes.items():
            disagrees = gender.clashes(self.genders[who]) or is_group != (who in self._groups)
            if who == barred or disagrees or (is_name and who < self._n_named):
                continue
            odds *= (1 + self._name_counts.get(who, 0)) ** FAME
            if reference.form == Form.HE_OR_SHE:
                rivals = self._namings[gender] - self._last_described[who][gender]
                odds *= _FADING[min(rivals, len(_FADING) - 1)]
            if odds > most:
                best, most = who, odds
        return best
