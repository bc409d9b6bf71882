"""A result in plain words: what matters, what can be fixed, and how far to trust it."""

import re
from collections.abc import Sequence

import numpy as np

from surrogate.answers.values import Values
from surrogate.checks import by_cause, listed
from surrogate.display.summary import INDEX_NAMES, Panel, Summary
from surrogate.runs.layout import loose_columns

_MOST = 0.8
_DETAIL = re.compile(r"(?<!status )(?<!code )(?<![-\d])-?\d[\d.e+-]*")  # any number but an exit status


def printable(text: object) -> str:
    """Text with control characters spelled out, so that a name cannot steer a terminal or break a row."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e]", lambda found: ascii(found[0])[1:-1], str(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(names: Sequence[object], most: int = 8) -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    return f"{listed(names[:-1], most)} and {names[-1]}" if 1 < len(names) <= most else listed(names, most - 1)


def percent(share: float) -> str:
    if not np.isfinite(share):
        return "undefined"
    if share < 1e-4:
        return "under 0.01%"
    return f"{share:.0%}" if share >= 0.095 else f"{100 * share:.2g}%"


def outputs_in_short(result: Values) -> str:
    names = result.output_names
    parts = [*(names[k] for k in loose_columns(result.layout, len(names))), *filter(None, result.aggregates)]
    return joined(list(map(result.captions.label, parts))) if len(parts) <= 3 else counted(len(names), "output")


def runs_line(result: Values) -> str:
    counts = {"reused": result.reused, "failed": result.failed, "more to check the stored ones": result.checks}
    extras = [f"{count:,} {what}" for what, count in counts.items() if count]
    return counted(result.runs, "run") + (f" ({', '.join(extras)})" if extras else "")


def verdict(result: Values) -> str:
    """One line for the foot of a table."""
    route = "analytic indices" if result.route == "analytic" else "indices by quasi-Monte Carlo on the surrogate"
    opening = "Reliable" if result.reliable else "NOT RELIABLE"
    return f"{opening}. {runs_line(result)}; method {result.method}, {route}."


def what_is_unseen(result: Values) -> str:
    if not result.unseen > 0:
        return "Every combination of the inputs has been run." if result.unseen == 0 else ""
    return f"A region that holds up to {percent(max(result.unseen, 1e-4))} of the probability may have been missed."


def panel_facts(panel: Panel) -> str:
    if not panel.defined:
        return "no indices"
    moments = "" if panel.position is None else f"mean {panel.mean:.4g}, sd {np.sqrt(panel.variance):.4g}, "
    return f"{moments}cross-validated error {percent(panel.error)}" + ("" if panel.reliable else ", not reliable")


def causes(failures: dict[int, str]) -> list[tuple[str, list[int]]]:
    """Each kind of failure with its runs, commonest first. Causes that differ only in their numbers are one kind."""
    return list(by_cause(failures, lambda cause: _DETAIL.sub("", cause)).items())


def what_matters(panel: Panel) -> list[str]:
    subject = panel.subject
    if not panel.defined:
        return [f"There are no indices for {subject}."]
    ranked = panel.ranked.rename(index=panel.captions.label)
    # Shapley effects add up to one, so a set of inputs has a share that can be quoted.
    shares = ranked["shapley"].fillna(0).cumsum().to_numpy()
    count = min(int(np.searchsorted(shares, _MOST)) + 1, len(ranked))
    while count < len(ranked) and ranked[panel.lead].iloc[count] > 0.9 * ranked[panel.lead].iloc[count - 1]:
        count += 1  # do not draw the line between near equals
    leaders = joined(list(ranked.index[:count]))
    verb = "accounts" if count == 1 else "account"
    sentences = [f"{leaders} {verb} for {percent(min(shares[count - 1], 1))} of the variance of {subject}."]
    if 1 < count == len(ranked):
        sentences = [f"{leaders} {'both' if count == 2 else 'all'} matter to {subject}."]
    if count > 1:
        sentences.append(_first_place(panel))
    if len(ranked) > 1 and panel.lead != "shapley":  # with dependence, first-order indices leave no such remainder
        sentences.append(_interplay(panel))
    return sentences if panel.reliable else [f"On a fit that cannot be trusted, {sentences[0]}"]


def _first_place(panel: Panel) -> str:
    ranked = panel.ranked.rename(index=panel.captions.label)
    top, share = ranked.iloc[0], "a share of" if panel.lead == "shapley" else "a part in"
    level = list(ranked.index[ranked[f"{panel.lead}_high"] >= top[f"{panel.lead}_low"] - 0.005])
    if len(level) > 1:
        return f"{joined(level)} share first place, too close to rank."
    return f"{ranked.index[0]} matters most: it has {share} {percent(top[panel.lead])} of the variance."


def _interplay(panel: Panel) -> str:
    joint = 1 - panel.indices["first_order"].sum() - (panel.indices["total_order"][panel.seed] if panel.seed else 0)
    if joint < 0.05:
        return "Interactions play little part: the effects nearly add up."
    pairs = np.nan_to_num(panel.second_order)
    first, second = map(panel.captions.label, panel.indices.index[list(np.unravel_index(pairs.argmax(), pairs.shape))])
    pair = f"; the strongest pair is {first} with {second} ({percent(pairs.max())})" if pairs.max() >= 0.01 else ""
    return f"Inputs acting together cause {percent(joint)} of the variance{pair}."


def how_far_to_trust(summary: Summary) -> str:
    result, errors = summary.result, np.array([panel.error for panel in summary.panels])
    opening = "The indices are reliable." if result.reliable else "The indices are not reliable."
    if not np.isfinite(errors).any():
        return f"{opening} They rest on {runs_line(result)}."
    noise = ", the model's own noise included" if result.inputs.is_seeded else ""
    worst = " at worst" if len(errors) > 1 else ""
    text = (
        f"{opening} They rest on {runs_line(result)}. On runs that it has not seen, the surrogate's error is "
        f"{percent(float(np.nanmax(errors)))} of the output's standard deviation{worst}{noise}."
    )
    margin = np.nan_to_num((summary.totals_high - summary.totals).to_numpy())[result.reliable_outputs].max(initial=0)
    for panel in summary.panels:
        margin = max(margin, np.nan_to_num(panel.indices[panel.lead] - panel.indices[f"{panel.lead}_low"]).max())
    return text + (
        f" Each {INDEX_NAMES[result.lead]} is good to {max(margin, 0.0001):.2g}, at 95%." if result.reliable else ""
    )
