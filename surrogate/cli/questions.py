"""The flags that ask a result for decisions: --derive, --quantile, --above, --below, --fixable and --what-if."""

import tomllib
from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Any

from surrogate.answers.decisions import read_quantiles
from surrogate.checks import check_number
from surrogate.cli.study_file import declared_input
from surrogate.decisions.limits import ONLY_OUTPUT, Limit, Limits
from surrogate.derived.definitions import Definitions, read_derived
from surrogate.errors import InputError, located
from surrogate.inputs import Inputs
from surrogate.inputs.changes import changed_inputs
from surrogate.results.result import Result


@dataclass(frozen=True)
class Questions:
    shown: dict[str, Any]  # fields of a Result
    changes: dict[str, Any]

    @classmethod
    def of(cls, args: Namespace, inputs: Inputs) -> "Questions":
        """Checked before any run or fit."""
        shown: dict[str, Any] = {} if (share := flagged_share(args)) is None else {"fixable_share": share}
        if args.quantile:
            shown["shown_quantiles"] = tuple(sorted({*Result.shown_quantiles, *read_quantiles(args.quantile).tolist()}))
        changes = dict(_change(flag, inputs) for flag in getattr(args, "what_if", ()))
        with located("--what-if: "):
            changed_inputs(inputs, changes)
        return cls(shown, changes)

    def put_to(self, result: Result) -> Result:
        result = replace(result, **self.shown)
        return result.what_if(self.changes) if self.changes else result


def flagged_share(args: Namespace) -> float | None:
    """That of --fixable."""
    share = getattr(args, "fixable", None)
    check_number("--fixable", share, 0, 1, strictly=True)
    return share


def flagged_derived(args: Namespace) -> Definitions:
    texts = {}
    for flag in getattr(args, "derive", ()):
        name, equals, text = map(str.strip, flag.partition("="))
        if not equals or text.startswith("=") or name in texts:
            raise InputError(f"--derive takes a new name and a text, as in 'worst=max(abs(stress))', got {flag!r}")
        texts[name] = text
    return read_derived(texts)


def flagged_limits(args: Namespace) -> Limits:
    """Each flag is a limit of its own."""
    found = []
    for side in ("above", "below"):
        for flag in getattr(args, side, ()):
            name, _, value = flag.rpartition("=")
            try:
                sides = {"above": None, "below": None, side: float(value)}
            except ValueError:
                raise InputError(
                    f"--{side} takes a number, or OUTPUT=NUMBER such as stress=250, got {flag!r}"
                ) from None
            found.append((name.strip() or ONLY_OUTPUT, Limit.of(**sides)))
    return tuple(found)


def _change(flag: str, inputs: Inputs) -> tuple[str, Any]:
    name, _, text = map(str.strip, flag.partition("="))
    labels = {str(label): label for label in dict(inputs.items())[name].labels} if name in inputs.names else {}
    if text in labels:
        return name, labels[text]
    try:
        entry = tomllib.loads(f"entry = {text}")["entry"] if text.startswith("{") else float(text)
    except ValueError:
        raise InputError(
            "--what-if takes NAME=VALUE, or a line of a study file such as "
            f"""'load={{ distribution = "normal", mean = 50, sd = 2 }}', got {flag!r}"""
        ) from None
    return name, declared_input(name, entry) if isinstance(entry, dict) else entry
