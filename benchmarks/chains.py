"""Batched Viterbi beside hmmlearn's compiled one, on the same scores."""

import numpy as np
from hmmlearn import _hmmc

from benchmarks.measure import best_of, print_table
from handraise_models.chains.inference import viterbi


def compare(name: str, lengths: np.ndarray, n_states: int) -> list[object]:
    random = np.random.default_rng(0)
    emissions = random.normal(size=(lengths.sum(), n_states))
    moves, starts = random.dirichlet(np.ones(n_states), n_states), np.ones(n_states)
    chains = np.split(emissions, np.cumsum(lengths)[:-1])

    # hmmlearn's compiled routine itself, without the checks that its public `decode` would add to each chain.
    def theirs() -> np.ndarray:
        return np.concatenate([_hmmc.viterbi(starts, moves, chain)[1] for chain in chains])

    def ours() -> np.ndarray:
        return viterbi(emissions, np.log(moves), lengths).states

    if not np.array_equal(ours(), theirs()):
        raise SystemExit(f"{name}: the paths differ")
    mine, peer = best_of(ours, 7), best_of(theirs, 7)
    return [name, n_states, f"{1000 * mine:.1f}", f"{1000 * peer:.1f}", f"{peer / mine:.1f}x"]


def main() -> None:
    threads = np.random.default_rng(1).geometric(1 / 5, 100_000)
    cases = [
        ("100,000 chains of 5 steps on average", threads, 4),
        ("The same", threads, 8),
        ("The same, and one of 50,000 steps", np.append(threads, 50_000), 4),
        ("1,000 chains of 200 steps", np.full(1000, 200), 4),
        ("One chain of 50,000 steps", np.array([50_000]), 4),
    ]
    headers = ["Chains", "States", "handraise (ms)", "hmmlearn (ms)", "Speed"]
    print_table("Decoding", headers, (compare(*case) for case in cases))


if __name__ == "__main__":
    main()
