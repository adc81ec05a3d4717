"""The commands that no other benchmark times, as whole processes, on a small and a large real input."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import HANDRAISE, SHARED, print_table, run_process
from benchmarks.stories.rows import records
from handraise_models.stories.text.cache import CACHE_SETTING

Timed = tuple[str, list[object]]


def course_commands(forum: str) -> Iterator[Timed]:
    yield "import", ["import", forum, SHARED / f"data/forums/{forum}.jsonl.gz"]
    for command in ("train", "queue", "report", "export"):
        yield command, [command, forum]


def story_commands(folder: Path, collection: str, id: str, n_lines: int) -> Iterator[Timed]:
    text = folder / "story.txt"
    text.write_text(next(row["text"] for row in records(collection) if row["id"] == id), encoding="utf-8")
    yield "story relations, parsing", ["story", "relations", text]
    for command in ("relations", "arcs", "states"):
        yield f"story {command}, parse cached", ["story", command, text]
    for command, name in {"desires": "desires", "choose": "story-cloze"}.items():
        lines = folder / f"{name}.jsonl"
        lines.write_text("".join(f"{json.dumps(row)}\n" for row in records(name)[:n_lines]), encoding="utf-8")
        yield f"story {command}", ["story", command, lines, "--json"]


def timed(forum: str, collection: str, id: str, n_lines: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        environment = {"HANDRAISE_HOME": folder, "HANDRAISE_DATABASE_URL": "", CACHE_SETTING: folder}
        commands = [*course_commands(forum), *story_commands(Path(folder), collection, id, n_lines)]
        return {name: str(run_process([HANDRAISE, *words], environment)) for name, words in commands}


def main() -> None:
    small = timed("piazza-course", "lamb-tales", "othello", 10)
    large = timed("discourse-help", "books", "persuasion", 1000)
    headers = ["Command", "piazza-course; Lamb's Othello; 10 lines", "discourse-help; Persuasion; 1,000 lines"]
    print_table("Commands", headers, [(f"`{name}`", small[name], large[name]) for name in small])


if __name__ == "__main__":
    main()
