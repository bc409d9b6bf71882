"""An input that takes one of several labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from surrogate.errors import InputError
from surrogate.inputs.limits import MAX_LABELS


class Categorical:
    """Labels, equally likely unless `probabilities` are given. The model receives the label itself."""

    def __init__(self, labels: Iterable[Any], probabilities: Iterable[float] | None = None) -> None:
        if isinstance(labels, str | set | frozenset) or not isinstance(labels, Iterable):
            raise InputError(f"labels must be a list, got {labels!r}")
        self.labels = tuple(label.item() if isinstance(label, np.generic) else label for label in labels)
        count = len(self.labels)
        if not 0 < count <= MAX_LABELS:
            raise InputError(f"a category needs 1 to {MAX_LABELS} labels, got {count}")
        for label in self.labels:
            if not isinstance(label, str | int | float | None) or label != label:
                raise InputError(f"a label must be text or a number, got {label!r}; look objects up inside the model")
        if len(set(self.labels)) < count or len(set(map(str, self.labels))) < count:
            raise InputError(f"labels must differ from each other, got {list(self.labels)}")
        try:
            chances = np.full(count, 1 / count) if probabilities is None else np.array(list(probabilities), float)
        except (TypeError, ValueError):
            raise InputError(f"probabilities must be a list of numbers, got {probabilities!r}") from None
        if chances.shape != (count,) or not (chances >= 0).all() or abs(chances.sum() - 1) > 1e-3:
            raise InputError(
                f"probabilities must be {count} numbers from 0 up, one for each label, that add up to 1, "
                f"got {chances.tolist()}"
            )
        self.probabilities = chances / chances.sum()

    def __repr__(self) -> str:
        return f"Categorical({list(self.labels)}, {self.probabilities.tolist()})"
