"""All inputs together, and the conversion between users' values and the encoded inputs of the mathematics."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.inputs.encoding import encode
from surrogate.inputs.marginal import Marginal

_COMPARED_SCORES = 4.5  # further out, libraries' quantiles are too rough


def default_names(count: int) -> list[str]:
    return [f"x{j + 1}" for j in range(count)]


@dataclass(frozen=True, eq=False, repr=False)
class Inputs:
    """Independent inputs. Encoded, they are (n, d) floats, in which a category is its label's position."""

    names: tuple[str, ...]
    marginals: tuple[Marginal, ...]
    by_name: bool = False  # the model takes keyword arguments
    named: bool = True  # the names are the user's, so a table's columns are matched to them
    groups: dict[str, tuple[int, ...]] = field(default_factory=dict)  # covers every input once

    def __post_init__(self) -> None:
        for name, count in Counter(self.names).items():
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"an input's name must be text, got {name!r}")
            if count > 1:
                raise InputError(f"the input name {name!r} is used {count} times")
        if not self.groups:
            self.groups.update({name: (j,) for j, name in enumerate(self.names)})

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return "Inputs(" + ", ".join(f"{name}: {marginal.description}" for name, marginal in self.items()) + ")"

    def items(self) -> Iterator[tuple[str, Marginal]]:
        return zip(self.names, self.marginals, strict=True)

    @property
    def worded(self) -> list[str]:
        """The inputs that have text among their labels, so that their cells are read as typed."""
        return [name for name, marginal in self.items() if any(isinstance(label, str) for label in marginal.labels)]

    @property
    def group_members(self) -> dict[str, list[str]]:
        return {group: [self.names[j] for j in members] for group, members in self.groups.items()}

    @property
    def varying(self) -> list[int]:
        return [j for j, marginal in enumerate(self.marginals) if len(marginal.nodes) > 1]

    @property
    def empirical(self) -> bool:
        return any(marginal.sample_size for marginal in self.marginals)

    @property
    def combinations(self) -> float:
        """How many different runs there can be."""
        return math.prod(float(len(each.nodes)) if each.enumerated else math.inf for each in self.marginals)

    def grouped(self, groups: Mapping[str, Iterable[str]]) -> "Inputs":
        """The same inputs in these groups. An input in none of them stands alone."""
        if not isinstance(groups, Mapping):
            raise InputError(f"groups must be a dict from a group's name to its inputs' names, got {groups!r}")
        group_of: dict[str, str] = {}
        for group, members in groups.items():
            members = [members] if isinstance(members, str) or not isinstance(members, Iterable) else list(members)
            if not members:
                raise InputError(f"group {group!r} is empty")
            for member in members:
                if member not in self.names:
                    raise InputError(f"group {group!r}: no input is named {member!r}; there are {list(self.names)}")
                if group_of.setdefault(member, str(group)) != str(group):
                    raise InputError(f"input {member!r} is in two groups, {group_of[member]!r} and {group!r}")
        positions: dict[str, tuple[int, ...]] = {}
        for j, name in enumerate(self.names):
            if name not in group_of and name in group_of.values():
                raise InputError(f"group {name!r} has the name of an input outside it; rename the group")
            positions[group_of.get(name, name)] = (*positions.get(group_of.get(name, name), ()), j)
        return replace(self, groups=positions)

    def from_unit(self, unit: FloatArray) -> FloatArray:
        return np.column_stack([each.quantile(column) for each, column in zip(self.marginals, unit.T, strict=True)])

    def from_scores(self, scores: FloatArray) -> FloatArray:
        """Encoded inputs from independent standard normal numbers (n, d)."""
        return np.column_stack([each.from_score(column) for each, column in zip(self.marginals, scores.T, strict=True)])

    def columns(self, x: FloatArray) -> list[np.ndarray]:
        """One fresh array for each input, in the user's units."""
        return [decode_column(marginal, column) for marginal, column in zip(self.marginals, x.T, strict=True)]

    def values(self, row: FloatArray | list[float]) -> list[Any]:
        """One run as Python floats, integers and labels."""
        return [column.tolist()[0] for column in self.columns(np.asarray(row)[None])]

    def decode(self, x: FloatArray) -> np.ndarray:
        if not any(marginal.labels for marginal in self.marginals):
            return np.array(x, float)
        return np.column_stack([column.astype(object) for column in self.columns(x)])

    def to_frame(self, x: FloatArray) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(self.names, self.columns(x), strict=True)))

    def encode(self, table: Any) -> FloatArray:
        """An array or a DataFrame as encoded inputs. An empty cell gives NaN."""
        return encode(self.names, self.marginals, self.named, table)

    def differences(self, other: "Inputs") -> list[str]:
        """How `other` differs from these inputs, groups aside."""
        if self.names != other.names:
            return [f"the inputs were {', '.join(self.names)} and are now {', '.join(other.names)}"]
        return [
            f"input {name!r} was {old.description} and is now {new.description}"
            + " with other probabilities" * (old.description == new.description)
            for name, old, new in zip(self.names, self.marginals, other.marginals, strict=True)
            if not old.same_distribution(new) and not _is_retabulated(old, new)
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "names": list(self.names),
            "marginals": [marginal.to_json() for marginal in self.marginals],
            "by_name": self.by_name,
            "named": self.named,
            "groups": [[name, list(members)] for name, members in self.groups.items()],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Inputs":
        marginals = tuple(map(Marginal.from_json, stored["marginals"]))
        groups = {name: tuple(members) for name, members in stored["groups"]}
        return cls(tuple(stored["names"]), marginals, stored["by_name"], stored["named"], groups)


def _is_retabulated(old: Marginal, new: Marginal) -> bool:
    """Whether `old` is an earlier release's table of the same declaration, so that its nodes are still quantiles."""
    if old.enumerated or old.sample_size or (old.kind, old.description) != (new.kind, new.description):
        return False
    bulk = np.abs(old.scores) < _COMPARED_SCORES
    return np.allclose(new.quantile(ndtr(old.scores[bulk])), old.nodes[bulk], rtol=1e-13, atol=1e-9 * old.spread)


def decode_column(marginal: Marginal, encoded: FloatArray) -> np.ndarray:
    if marginal.labels:
        numeric = len({type(label) for label in marginal.labels}) == 1 and isinstance(marginal.labels[0], int | float)
        return np.array(marginal.labels, dtype=None if numeric else object)[encoded.astype(int)]
    return np.round(encoded).astype(np.int64) if marginal.kind == "integer" else np.array(encoded, float)
