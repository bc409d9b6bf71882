"""Every kind of input with every kind of output and of question, against brute force.

python benchmarks/crossed.py [--seeds 4] [--first 100] [--workers 2] [--resume]

A new feature adds its row to `INPUTS`, `OUTPUTS` or `QUESTIONS`, in the folder `crossing`.
"""

import argparse
import io
import json
import sys
import time
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from crossing.brute_force import BruteForce
from crossing.inputs import INPUTS, random_inputs
from crossing.outputs import OUTPUTS
from crossing.questions import QUESTIONS, RAREST, Answer, limit
from markdown_table import print_table
from threadpoolctl import threadpool_limits

CACHE = Path(__file__).parent / ".cache" / "crossed"
LEAST_HELD = 0.9  # of a cell's reliable intervals


class Trial(NamedTuple):
    inputs: str
    output: str
    seed: int

    def rng(self, purpose):
        """Keyed by names, so that a new row leaves every other trial as it was."""
        return np.random.default_rng([self.seed, zlib.crc32(f"{self.inputs} {self.output} {purpose}".encode())])

    def reference(self):
        rng, correlated = self.rng("model"), INPUTS[self.inputs].correlated
        truth = random_inputs(rng, correlated[self.seed % len(correlated)])
        return BruteForce(truth, OUTPUTS[self.output](truth, rng), self.rng("reference"))

    def result(self, reference):
        """With half of the seeds, the rarest event is declared as a limit, which changes where the runs go."""
        output = list(reference.model.scored)[-1]
        limits = {output: limit(reference, output, *RAREST)} if self.seed % 4 in (1, 2) else None
        options = {"limits": limits, **reference.model.options}
        return INPUTS[self.inputs].analyze(reference.truth, reference.model, self.rng("data"), self.seed, **options)

    def answers(self, questions=QUESTIONS):
        """A list for each kind of question."""
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()), threadpool_limits(1):
            reference = self.reference()
            result = self.result(reference)
            return {name: list(QUESTIONS[name](result, reference, self.rng(name))) for name in questions}


class Tally(NamedTuple):
    held: int
    reliable: int
    asked: int

    @classmethod
    def of(cls, answers):
        reliable = [answer for answer in answers if answer.reliable]
        return cls(sum(answer.holds for answer in reliable), len(reliable), len(answers))

    @property
    def passes(self):
        """To call nothing reliable is no way to pass."""
        return self.reliable > 0 and self.held >= LEAST_HELD * self.reliable

    def __str__(self):
        text = f"{self.held} of {self.reliable} ({self.reliable / self.asked:.0%})"
        return text if self.passes else f"**{text}**"


def cached_answers(trial, resume):
    path, start = CACHE / f"{trial.inputs}-{trial.output}-{trial.seed}.json", time.process_time()
    if not (resume and path.exists()):
        answers = trial.answers()
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(answers))
        tally = Tally.of([answer for own in answers.values() for answer in own])
        print(*trial, f"{tally}, {time.process_time() - start:.0f} s", file=sys.stderr, flush=True)
    return {question: [Answer(*row) for row in rows] for question, rows in json.loads(path.read_text()).items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=4, help="how many; each builds other models")
    parser.add_argument("--first", type=int, default=100, help="the first seed")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--resume", action="store_true", help="reuse the answers of trials that have been run")
    args = parser.parse_args()
    seeds, kinds = range(args.first, args.first + args.seeds), list(product(INPUTS, OUTPUTS))
    trials = [Trial(*kind, seed) for seed in seeds for kind in kinds]
    with ProcessPoolExecutor(args.workers) as pool:
        found = dict(zip(trials, pool.map(partial(cached_answers, resume=args.resume), trials), strict=True))

    def tallies(among):
        own = [answers for trial, answers in found.items() if (trial.inputs, trial.output) in among]
        return [Tally.of([answer for answers in own for answer in answers[question]]) for question in QUESTIONS]

    cells = {kind: tallies([kind]) for kind in kinds}
    rows = [[*kind, *map(str, row)] for kind, row in cells.items()]
    print("Reliable intervals that hold, and in brackets the share of all answers that was reliable.\n")
    print_table(["inputs", "output", *QUESTIONS], [*rows, ["all", "", *map(str, tallies(kinds))]])
    if failed := sum(not cell.passes for row in cells.values() for cell in row):
        sys.exit(f"In {failed} cells, in bold, no interval is reliable or under {LEAST_HELD:.0%} of those hold.")


if __name__ == "__main__":
    main()
