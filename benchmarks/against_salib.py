"""An example model's indices beside those of a large SALib sample. The exit status is 1 if they disagree.

python benchmarks/against_salib.py amplifier --salib-runs 25000
python benchmarks/against_salib.py genetic_oscillator --salib-runs 20000
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

from surrogate.cli.main import main as surrogate

MODELS = Path(__file__).parents[1] / "models"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", choices=sorted(path.parent.name for path in MODELS.glob("*/study.toml")))
    parser.add_argument("--salib-runs", default="20000")
    parser.add_argument("--workers", default="2")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        flags = ["--salib-runs", args.salib_runs, "--workers", args.workers, "--directory", directory]
        if status := surrogate(["compare", str(MODELS / args.model / "study.toml"), *flags]):
            return status
        frame = pd.read_csv(Path(directory, "comparison.csv"))
    agreed = True
    for index in ("first_order", "total_order"):
        low, high = frame[f"salib_{index}_low"], frame[f"salib_{index}_high"]
        overlap = (frame[f"{index}_low"] <= high) & (low <= frame[f"{index}_high"])
        print(
            f"{index}: {frame[index].between(low, high).sum()} of {len(frame)} lie within SALib's intervals, "
            f"{overlap.sum()} pairs of intervals overlap, "
            f"and the largest gap is {(frame[index] - frame[f'salib_{index}']).abs().max():.4f}"
        )
        agreed &= overlap.all()
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
