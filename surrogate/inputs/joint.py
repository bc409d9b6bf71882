"""Inputs that depend on each other, as users declare them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from surrogate.errors import InputError
from surrogate.inputs.correlations import gaussian_copulas, pairs_of
from surrogate.inputs.empirical import empirical_inputs
from surrogate.inputs.forms import Declared, Member, as_inputs
from surrogate.inputs.frames import as_frame, has_header
from surrogate.inputs.learned import learn_copula
from surrogate.inputs.limits import check_size
from surrogate.inputs.nataf import Measure
from surrogate.inputs.sampled_block import checked_relations, with_block
from surrogate.inputs.special import as_measured

_FEWEST_DRAWS = 20


class Joint(Declared, Mapping[str, Member]):
    """Any inputs under a Gaussian copula. The model is called as it would be for `inputs`.

    correlation: of the normal scores, as {("a", "b"): -0.7} or a DataFrame with the inputs' names along both sides.
    rank_correlation: Spearman's, in the same forms.
    pearson_correlation: Pearson's, of the inputs in their own units. A pair that is in none of these is uncorrelated.
    It is a mapping from the names, so `{**joint, "c": stats.norm()}` puts further inputs beside it.
    """

    def __init__(
        self, inputs: Any, correlation: Any = None, *, rank_correlation: Any = None, pearson_correlation: Any = None
    ) -> None:
        own = as_inputs(inputs)
        pairs = chain(
            pairs_of(correlation, own, Measure.SCORES),
            pairs_of(rank_correlation, own, Measure.RANKS),
            pairs_of(pearson_correlation, own, Measure.VALUES),
        )
        self.inputs = replace(own, copulas=own.copulas + gaussian_copulas(own, pairs))

    @classmethod
    def from_sample(cls, frame: Any) -> "Joint":
        """Marginals and dependence from draws, such as a calibration's posterior, with a column for each input.

        Linear constraints that all draws meet, as fractions that add up to 1 do, are kept exactly.
        """
        frame = as_frame(frame, "the sample")
        check_size(*frame.shape)
        frame = frame.dropna(how="all")
        for row, column in np.argwhere(frame.isna().to_numpy())[:1]:
            raise InputError(f"the sample has no value for {frame.columns[column]!r} in row {frame.index[row]}")
        if len(frame) < (fewest := max(_FEWEST_DRAWS, 2 * frame.shape[1])):
            raise InputError(
                f"a joint distribution needs at least {fewest} draws, got {len(frame)}; "
                "declare marginals and correlations instead"
            )
        own = empirical_inputs(frame, "as in the sample")
        marginals = tuple(as_measured(each, frame.iloc[:, j]) for j, each in enumerate(own.marginals))
        own = replace(own, marginals=marginals, by_name=has_header(frame))
        if not np.isfinite(x := own.encode(frame)).all():
            raise InputError("the sample holds an infinite value; drop that row")
        if len(members := tuple(own.varying)) < 2:
            return cls(own)
        relations = checked_relations(own, x)
        return cls(with_block(own, learn_copula(members, x[:, members]), relations, x))

    def __getitem__(self, name: str) -> Member:
        if name not in self.inputs.names:
            raise KeyError(name)
        return Member(self.inputs, self.inputs.names.index(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self.inputs.names)

    def __len__(self) -> int:
        return len(self.inputs)

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**other, **self}

    def __repr__(self) -> str:
        return f"Joint({self.inputs!r}; {'; '.join(self.inputs.dependence) or 'independent'})"
