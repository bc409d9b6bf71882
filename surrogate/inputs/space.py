"""All inputs together, and the conversion between users' values and the encoded inputs of the mathematics."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from surrogate.arrays import BoolArray, FloatArray
from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs.copula import Copula
from surrogate.inputs.encoding import encode
from surrogate.inputs.marginal import SEED, Marginal, Role
from surrogate.inputs.plane import ConstrainedBlock

AS_IN_THE_DATA = "as in the data"
_COMPARED_SCORES = 4.5  # further out, libraries' quantiles are too rough


def default_names(count: int) -> list[str]:
    return [f"x{j + 1}" for j in range(count)]


class Origin(NamedTuple):
    """How the inputs of a what-if came about, so that the error of a sample can be carried the same way."""

    before: "Inputs"
    changed: "Inputs"
    conditioned: "Inputs"  # on those that were fixed
    stated: frozenset[int] = frozenset()  # the positions of the inputs that were given a value or a distribution


@dataclass(frozen=True, eq=False, repr=False)
class Inputs:
    """Encoded, inputs are (n, d) floats, in which a category is its label's position."""

    names: tuple[str, ...]
    marginals: tuple[Marginal, ...]
    by_name: bool = False  # the model takes keyword arguments
    named: bool = True  # the names are the user's, so a table's columns are matched to them
    groups: dict[str, tuple[int, ...]] = field(default_factory=dict)  # covers every input once
    copulas: tuple[Copula, ...] = ()  # an input that is in none is independent of all others
    # Of a what-if: the inputs that the first of its chain began with, and the `Changes` since.
    earlier_changes: "tuple[Inputs, Any] | None" = field(default=None, metadata={"saved": False})
    origin: Origin | None = field(default=None, metadata={"saved": False})

    def __post_init__(self) -> None:
        if self.origin and not self.origin.conditioned.same_as(self):  # a copy with other distributions is no what-if
            object.__setattr__(self, "origin", None)
            object.__setattr__(self, "earlier_changes", None)
        for name, count in Counter(self.names).items():
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"an input's name must be text, got {name!r}")
            if count > 1:
                raise InputError(f"the input name {name!r} is used {count} times")
        if len(seeds := self.named_with(Role.SEED)) > 1:
            raise InputError(
                f"{' and '.join(map(repr, seeds))} are both seeds; keep one, and derive the others from it"
            )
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

    def mask(self, positions: Iterable[int]) -> BoolArray:
        """(d,)"""
        return np.isin(np.arange(len(self)), list(positions))

    def having(self, role: Role) -> BoolArray:
        """(d,)"""
        return np.array([marginal.role is role for marginal in self.marginals], bool)

    def named_with(self, role: Role) -> list[str]:
        return [name for name, marginal in self.items() if marginal.role is role]

    def groups_having(self, role: Role) -> BoolArray:
        """(g,) the groups with an input of that role."""
        return self.membership @ self.having(role)

    @property
    def varying(self) -> list[int]:
        """The positions of the inputs that a surrogate is a function of."""
        return np.flatnonzero(self.having(Role.UNCERTAIN)).tolist()

    @cached_property
    def varying_groups(self) -> BoolArray:
        return self.groups_having(Role.UNCERTAIN)

    @cached_property
    def membership(self) -> BoolArray:
        """(g, d)"""
        return np.array([self.mask(members) for members in self.groups.values()])

    @cached_property
    def linked_groups(self) -> BoolArray:
        """(g, g) the pairs of groups that depend on each other."""
        touched = np.array([self.membership @ self.mask(copula.members) for copula in self.copulas], bool)
        touched = touched.reshape(-1, len(self.groups))
        return (touched.T @ touched) & ~np.eye(len(self.groups), dtype=bool)

    @property
    def unlinked_groups(self) -> BoolArray:
        """(g,) those that depend on no other."""
        return np.count_nonzero(self.linked_groups, axis=1) == 0

    def splits(self, members: BoolArray) -> bool:
        """Whether this set of inputs (d,), or any of these sets (n, d), depends on some input outside it."""
        return any((members[..., each.members] != members[..., each.members[:1]]).any() for each in self.copulas)

    def with_seeds(self, x: FloatArray, seeds: FloatArray | float = 0.0) -> FloatArray:
        """The rows x with these values of the seed, if there is one. By default it is as a fit sees it."""
        return np.where(self.having(Role.SEED), np.reshape(seeds, (-1, 1)), x) if self.is_seeded else x

    @property
    def empirical(self) -> bool:
        """Whether a sample stands in for some marginal or copula, or did before a what-if."""
        own = any(each.sample_size for each in self.marginals) or any(each.sample_size for each in self.copulas)
        return own or (self.origin is not None and self.origin.before.empirical)

    @property
    def undeclared(self) -> bool:
        """Whether these are only a table's own columns."""
        return all(marginal.description == AS_IN_THE_DATA for marginal in self.marginals)

    @cached_property
    def is_seeded(self) -> bool:
        return bool(self.having(Role.SEED).any())

    @property
    def independent(self) -> "Inputs":
        return replace(self, copulas=()) if self.copulas else self

    def copula_of(self, j: int) -> Copula | None:
        return next((copula for copula in self.copulas if j in copula.members), None)

    @cached_property
    def constrained(self) -> list[ConstrainedBlock]:
        """The sets of inputs among which linear constraints hold."""
        return [ConstrainedBlock(copula, self.marginals) for copula in self.copulas if copula.constraints]

    @property
    def dependence(self) -> list[str]:
        """Each copula in words."""
        return [_describe(copula, self.names) for copula in self.copulas]

    def same_as(self, other: "Inputs") -> bool:
        """Whether these are the very same distributions, names and groups aside."""
        return self.marginals == other.marginals and self.copulas == other.copulas

    def reordered(self, order: Sequence[int]) -> "Inputs":
        """With the inputs at these positions, in the same groups."""
        names, marginals = (tuple(each[j] for j in order) for each in (self.names, self.marginals))
        copulas = tuple(copula.placed({j: k for k, j in enumerate(order)}) for copula in self.copulas)
        moved = replace(self, names=names, marginals=marginals, copulas=copulas, groups={})  # type: ignore[arg-type]
        return moved.grouped(self.group_members)

    @property
    def combinations(self) -> float:
        """How many different runs there can be."""
        if self.is_seeded:
            return math.inf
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
        """Encoded inputs from independent uniform numbers (n, d)."""
        if not self.copulas:
            return np.column_stack([each.quantile(column) for each, column in zip(self.marginals, unit.T, strict=True)])
        latent = self.latent(ndtri(np.clip(unit, 1e-15, 1 - 1e-15)))
        return self._with_constrained(self.independent.from_unit(ndtr(self.scores(latent))), latent)

    def latent(self, fresh: FloatArray) -> FloatArray:
        """The copulas' latent numbers, from independent standard normal ones (n, d or more)."""
        latent = fresh.copy() if self.copulas else fresh
        for copula in self.copulas:
            own = fresh[:, copula.members]
            latent[:, copula.members] = copula.redrawn(own, own, np.ones(len(copula.members), bool))
        for block in self.constrained:
            latent[:, block.members] = block.on_plane(latent, np.ones(len(self), bool))
        return latent

    def scores(self, latent: FloatArray) -> FloatArray:
        """Each input's own normal score."""
        scores = latent.copy() if self.copulas else latent
        for copula in self.copulas:
            for k, j in enumerate(copula.members):
                scores[:, j] = copula.scores(k, latent[:, j])
        return scores

    def from_latent(self, latent: FloatArray) -> FloatArray:
        scores = np.ascontiguousarray(self.scores(latent).T)
        x = np.array([each.from_score(row) for each, row in zip(self.marginals, scores, strict=False)]).T
        return self._with_constrained(x, latent)

    def _with_constrained(self, x: FloatArray, latent: FloatArray) -> FloatArray:
        for block in self.constrained:
            x[:, block.members] = block.values(latent)
        return x

    def swapped(self, x: FloatArray, other: FloatArray, moved: BoolArray) -> FloatArray:
        """Encoded inputs x, with the other's values of the moved ones (d,). Under a constraint the rest make up."""
        x = np.where(moved, other, x)
        for block in self.constrained:
            x[:, block.members] = block.nearest(x, moved)
        return x

    def nearest_allowed(self, x: FloatArray) -> FloatArray:
        """Encoded inputs that were moved one by one, put back on the constraints."""
        return self.swapped(x, x, np.zeros(len(self), bool))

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

    def lines_up_with(self, other: "Inputs") -> bool:
        """Whether the other's inputs are these, one for one. Those that came without names may gain some."""
        return self.names == other.names or (len(self) == len(other) and not self.named and not other.by_name)

    def differences(self, other: "Inputs") -> list[str]:
        """How `other` differs from these inputs, groups aside."""
        if not self.lines_up_with(other):
            return [f"the inputs were {', '.join(self.names)} and are now {', '.join(other.names)}"]
        changes = [
            f"input {name!r} was {old.description} and is now {new.description}"
            + " with other probabilities" * (old.description == new.description)
            for name, old, new in zip(self.names, self.marginals, other.marginals, strict=True)
            if not old.same_distribution(new) and not _is_retabulated(old, new)
        ]
        ours, theirs = (sorted(each.copulas, key=lambda copula: copula.members) for each in (self, other))
        if len(ours) != len(theirs) or not all(map(Copula.same_dependence, ours, theirs)):
            changes.append(f"the dependence is now {'; '.join(other.dependence) or 'none'}")
        return changes

    def to_json(self) -> dict[str, Any]:
        return {
            "names": list(self.names),
            "marginals": [marginal.to_json() for marginal in self.marginals],
            "by_name": self.by_name,
            "named": self.named,
            "groups": [[name, list(members)] for name, members in self.groups.items()],
        } | ({"copulas": [copula.to_json() for copula in self.copulas]} if self.copulas else {})

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Inputs":
        marginals = tuple(map(Marginal.from_json, stored["marginals"]))
        groups = {name: tuple(members) for name, members in stored["groups"]}
        copulas = tuple(map(Copula.from_json, stored.get("copulas", ())))
        return cls(tuple(stored["names"]), marginals, stored["by_name"], stored["named"], groups, copulas)


def _describe(copula: Copula, names: Sequence[str]) -> str:
    own = [names[j] for j in copula.members]
    if copula.sample_size:
        kept = f", with {listed(copula.constraints.describe(own), 5, ' and ')}" if copula.constraints else ""
        return f"{listed(own, 12)} as in {copula.sample_size:,} rows{kept}"
    gaps = copula.means - copula.weights @ copula.means
    covariance = np.tensordot(copula.weights, copula.covariances + gaps[..., None] * gaps[:, None], 1)
    sds = np.sqrt(covariance.diagonal())
    matrix = np.triu(covariance / np.outer(sds, sds), 1)
    return listed((f"{own[i]} with {own[j]} at {matrix[i, j]:.4g}" for i, j in np.argwhere(matrix).tolist()), 12)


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
    return np.round(encoded).astype(np.int64) if marginal.kind in ("integer", SEED) else np.array(encoded, float)
