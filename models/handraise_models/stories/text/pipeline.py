"""From plain text to a Story."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from handraise_models.progress import Progress, no_progress
from handraise_models.stories.text.antecedents import shipped_weights
from handraise_models.stories.text.cache import parse_texts
from handraise_models.stories.text.coreference import NARRATOR, Coreference
from handraise_models.stories.text.events import find_attributes, find_events
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.text.quotes import find_turns
from handraise_models.stories.text.references import Form, Reference, find_references
from handraise_models.stories.text.story import NOBODY, Character, Document, Gender, Mention, Speech, Story

NOUNS_PER_STRAY_NAME = 12  # Someone who is nearly always "my mother" is listed as that.


def analyse(text: str, title: str = "", progress: Progress = no_progress) -> Story:
    return next(analyse_all([Document(title, text, title)], progress))


def analyse_all(documents: Sequence[Document], progress: Progress = no_progress, keep: bool = True) -> Iterator[Story]:
    """One story at a time, in order. With `keep=False`, parses are not written to the cache."""
    parses = parse_texts([document.text for document in documents], progress, keep)
    for done, (document, parse) in enumerate(zip(documents, parses, strict=True), start=1):
        story = _story(document, parse)
        progress("Finding characters", done, len(documents))
        yield story


def _story(document: Document, parse: Parse) -> Story:
    turns = find_turns(parse)
    references = find_references(parse, turns, document.cast)
    resolved, genders, speeches = Coreference(parse, references, turns).resolve(shipped_weights())
    by_character = defaultdict(list)
    for reference, who in zip(references, resolved, strict=True):
        by_character[who].append(reference)
    ranked = sorted(by_character, key=lambda who: -len(by_character[who]))
    numbers = {who: number for number, who in enumerate(ranked)} | {NOBODY: NOBODY}
    kinds = {form: form.kind for form in Form}
    mentions = [
        Mention(r.start, r.end, r.head, kinds[r.form], numbers[who])
        for r, who in zip(references, resolved, strict=True)
    ]
    character_at = {mention.head: mention.character for mention in mentions}
    possessives, predicatives = find_attributes(parse, character_at)
    return Story(
        id=document.id,
        title=document.title,
        author=document.author,
        parse=parse,
        is_play=bool(turns),
        characters=[_character(parse, by_character[who], genders[who], who == NARRATOR) for who in ranked],
        mentions=mentions,
        speeches=[Speech(start, end, numbers[speaker], numbers[to]) for start, end, speaker, to in speeches],
        events=find_events(parse, character_at),
        possessives=possessives,
        predicatives=predicatives,
    )


def _character(parse: Parse, references: Sequence[Reference], gender: Gender, is_narrator: bool) -> Character:
    def wordings(*forms: Form) -> Counter[str]:
        return Counter(_wording(parse, reference) for reference in references if reference.form in forms)

    names, nouns = wordings(Form.NAME), wordings(Form.NOUN)
    if is_narrator and not names:
        usual = Counter(["the narrator"])
    elif nouns.total() > NOUNS_PER_STRAY_NAME * names.total() and not is_narrator:
        usual = nouns
    else:
        usual = names
    ((name, _),) = (usual or wordings(Form.PLURAL_NOUN) or wordings(*Form)).most_common(1)
    aliases = tuple(alias for alias, _ in names.most_common())
    return Character(name, aliases, gender, len(references), bool(usual), is_narrator)


def _wording(parse: Parse, reference: Reference) -> str:
    wording = parse.quote(range(reference.start, reference.end)).replace("_", "")
    if reference.name:
        return wording.title() if wording.isupper() else wording
    return wording if parse.pos[reference.start] == "PROPN" else wording[0].lower() + wording[1:]
