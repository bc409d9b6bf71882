"""The numbers for decisions in plain words: chances, quantiles, and what to fix or measure better."""

import numpy as np

from surrogate.answers.values import Values
from surrogate.decisions.estimate import Estimate
from surrogate.display.facts import Chance, chances, quantiles
from surrogate.display.summary import Panel
from surrogate.display.wording import joined, percent
from surrogate.inputs import Role

_LEADING_DRIVERS, _LEAST_DRIVER = 4, 0.05
_RARE_ENOUGH = 0.1  # for a reliability index to be of use
QUANTILE_HEADER = ("quantile", "value", "95% interval", "")


def _verdict(estimate: Estimate) -> str:
    return "" if estimate.reliable else "not reliable"


def figures(estimate: Estimate) -> tuple[str, str]:
    value, low, high = estimate.texts()
    return value, f"[{low}, {high}]"


def chance_sentences(chance: Chance) -> list[str]:
    estimate, drivers = chance.probability, chance.drivers
    verdict = "." if estimate.reliable else ", NOT RELIABLE."
    sentences = [f"The chance of {chance.event} is {' '.join(figures(estimate))}{verdict}", *estimate.warnings]
    shares = np.nan_to_num(drivers.shapley)
    leading = [g for g in np.argsort(-shares)[:_LEADING_DRIVERS] if shares[g] >= _LEAST_DRIVER]
    if estimate.reliable and 0 < estimate.high < _RARE_ENOUGH:
        sentences.append(
            "Its reliability index is {:.2f} [{:.2f}, {:.2f}].".format(estimate.beta, *estimate.beta_interval)
        )
    if estimate.reliable and chance.likeliest:
        members = [_member(drivers.captions.headline(name), each) for name, each in chance.likeliest.items()]
        sentences.append(f"Likeliest to pass: {'; '.join(members)}.")
    if estimate.reliable and leading:
        names = [f"{drivers.captions.label(drivers.names[g])} ({percent(shares[g])})" for g in leading]
        sentences.append(f"Whether it happens is decided most by {joined(names)}.")
    return sentences


def _member(name: str, chance: Estimate) -> str:
    return f"{name}, with {' '.join(figures(chance))}{'' if chance.reliable else ' (not reliable)'}"


def quantile_rows(result: Values, panel: Panel) -> list[tuple[str, ...]]:
    return [
        (f"{100 * q:.10g}%", *figures(each), _verdict(each)) for q, each in quantiles(result, panel.position).items()
    ]


def quantile_line(result: Values, panel: Panel) -> str:
    rows = [f"{q}: {' '.join(filter(None, cells))}" for q, *cells in quantile_rows(result, panel)]
    return f"quantiles {', '.join(rows)}" if rows else ""


def halved_header(panel: Panel) -> tuple[str, ...]:
    return "with half the spread in", f"the sd of {panel.title}", "95% interval", ""


def _change_in_words(fall: Estimate) -> tuple[str, str]:
    """The sd rises where the output varies most with the others near that input's mean."""
    verb, sign = ("rises", -1) if round(fall.value, 3) < 0 else ("falls", 1)
    low, high = sorted([sign * fall.low, sign * fall.high])
    return f"{verb} by {sign * fall.value:z.1%}", f"[{low:z.1%}, {high:z.1%}]"


def halved_rows(result: Values, panel: Panel) -> list[tuple[str, ...]]:
    falls = result.decided.halved(panel.position) if result.decided and panel.position is not None else {}
    return [
        (result.captions.full(name), *_change_in_words(fall), _verdict(fall))
        for name, fall in sorted(falls.items(), key=lambda item: -item[1].value)
    ]


def what_can_be_fixed(result: Values) -> str:
    """Judged by the joint total of the set, and for every output, since a small one may matter most."""
    if result.decided is None:
        return ""
    (names, bound), several = result.decided.fixable(result.fixable_share), len(result.output_names) > 1
    if not names:
        whole = "the variance of some output" if several else "the variance"
        none = f"None: each input may have a part in more than {percent(result.fixable_share)} of {whole}."
        return none if result.reliable else "Fix no input on the strength of this result."
    share = percent(bound)
    share = f"{share if share.startswith('under') else 'at most ' + share} of the variance{' of any output' * several}"
    labels = joined([result.captions.label(name) for name in names], 40)
    held = "value: it has" if len(names) == 1 else "values: together they have"
    return f"{labels} can be held at any typical {held} a part in {share}.{_bearing_on_limits(result, names)}"


def _bearing_on_limits(result: Values, names: list[str]) -> str:
    """An input with little of the variance may still tip a rare event."""
    events = [each.drivers for each in chances(result)]
    tipping = [name for name in names if any(e.total_order[e.names.index(name)] >= _LEAST_DRIVER for e in events)]
    return f" For the limits, keep {joined(list(map(result.captions.label, tipping)))} varying." if tipping else ""


def what_depends(result: Values) -> str:
    return f"Dependent inputs: {'; '.join(result.inputs.dependence)}." if result.inputs.copulas else ""


def what_is_noise(result: Values) -> str:
    """For one output with a declared seed."""
    inputs, noise = result.inputs, result.noise
    if not inputs.is_seeded or noise is None or len(result.output_names) > 1:
        return ""
    shares = np.nan_to_num(np.ravel(noise.shapley))
    leading = [
        result.captions.label(noise.names[g]) for g in np.argsort(-shares)[:_LEADING_DRIVERS] if shares[g] >= 0.15
    ]
    driven = f"; its size depends {'most' if noise.reliable else 'perhaps'} on {joined(leading)}" if leading else ""
    return f"The total of {result.captions.label(inputs.named_with(Role.SEED)[0])} is the share that is noise{driven}."
