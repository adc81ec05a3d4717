"""An invented forum history with a habit that a model can learn."""

import random

from tests.support.threads import staff, student, thread

ORDINARY = ["the", "notes", "week", "table", "graph", "mean", "sample", "loop", "list", "value", "part", "two"]


def habitual_history(n_threads=300, *, seed=0, favourite="zebra", start=0):
    """Staff mostly answer the threads that mention `favourite`, and mostly leave the rest. One starts every 6 hours."""
    chance = random.Random(seed)

    def words(*extra):
        return " ".join(chance.sample([*chance.choices(ORDINARY, k=6), *extra], 6 + len(extra)))

    threads = []
    for number in range(start, start + n_threads):
        hours, favoured = 6 * number, chance.random() < 0.4
        posts = [student(1, f"s{chance.randrange(40)}", hours=hours, text=words(favourite if favoured else "otter"))]
        if chance.random() < (0.9 if favoured else 0.1):
            posts.append(staff(2, hours=hours + 1, text=words()))
        if chance.random() < 0.3:
            posts.append(student(3, f"s{chance.randrange(40)}", hours=hours + 2, text=words()))
        threads.append(thread(*posts, id=number, title=f"Thread {number}", forum=chance.choice(["Labs", "General"])))
    return threads
