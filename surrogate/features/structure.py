"""Which inputs may interact, where the user knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray
from surrogate.checks import check_count
from surrogate.errors import InputError


@dataclass(frozen=True)
class Structure:
    """Main effects are always allowed. A listed set allows its subsets too."""

    max_order: int | None = None
    sets: tuple[tuple[int, ...], ...] | None = None

    @property
    def free(self) -> bool:
        return self.max_order is None and self.sets is None

    def allows(self, support: BoolArray) -> BoolArray:
        """support: (features, inputs), true where a feature uses an input."""
        order = support.sum(axis=1)
        allowed = order <= (self.max_order or support.shape[1])
        if self.sets is None:
            return allowed
        inside = [support[:, list(members)].sum(axis=1) == order for members in self.sets]
        return allowed & np.any([order <= 1, *inside], axis=0)


def read_structure(max_order: Any, interactions: Any, names: Sequence[str]) -> Structure:
    """Check the options `max_order` and `interactions`, whose sets hold inputs' names or positions."""
    check_count("max_order", max_order, optional=True)
    order = None if max_order is None else int(max_order)
    if interactions is None:
        return Structure(order)
    collections = list | tuple | set | frozenset
    if not isinstance(interactions, collections) or not all(isinstance(each, collections) for each in interactions):
        raise InputError(f"interactions must be a list of tuples of names, as in [('a', 'b')], got {interactions!r}")
    positions: dict[Any, int] = {key: j for j, name in enumerate(names) for key in (j, name)}
    for member in (member for members in interactions for member in members):
        if member not in positions:
            raise InputError(f"interactions: no input is named {member!r}; there are {list(names)}")
    return Structure(order, tuple(sorted({tuple(sorted({positions[m] for m in members})) for members in interactions})))
