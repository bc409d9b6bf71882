"""The flag --missing: outputs that mark a failed run."""

import argparse
import re
from typing import Any


def add_missing(parser: argparse.ArgumentParser) -> None:
    """Leaves `args.missing` as None, or as a list of floats, which `--missing none` makes empty."""
    parser.add_argument(
        "--missing",
        type=parse_missing,
        action=_Gather,
        metavar="VALUE",
        help="an output that marks a failed run, such as -9999; may be repeated, or 'none' if no value does",
    )
    # argparse would take -1e+100 and -1,-99 for flags, and has no public way to say otherwise.
    parser._negative_number_matcher = re.compile(r"-\.?\d")


def parse_missing(text: str) -> list[float]:
    if text.strip().lower() == "none":
        return []
    try:
        return [float(value) for value in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers such as -1,-9999, or none; got {text!r}") from None


class _Gather(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, values: Any, *flag: Any) -> None:  # type: ignore[override]
        before = getattr(args, self.dest)
        if before is not None and bool(before) != bool(values):
            raise argparse.ArgumentError(self, "give either values or none, not both")
        setattr(args, self.dest, [*(before or []), *values])
