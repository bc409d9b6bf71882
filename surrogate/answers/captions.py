"""The labels and units under which inputs and outputs are shown."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from surrogate.errors import InputError
from surrogate.runs.layout import Block
from surrogate.runs.places import Place, place_text


@dataclass(frozen=True)
class Captions:
    """By the name of an input, a group, an output or a whole series."""

    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    series: dict[str, Block] = field(default_factory=dict, compare=False)  # those whose names lack their places

    @classmethod
    def of(cls, labels: Any, units: Any) -> "Captions":
        for option, texts in (("labels", labels), ("units", units)):
            if texts is not None and not isinstance(texts, Mapping):
                raise InputError(f"{option} must be a dict from a name to a text, got {texts!r}")
            for name, text in (texts or {}).items():
                if not isinstance(name, str) or not isinstance(text, str):
                    raise InputError(f"{option}: the entry for {name!r} must be text, got {text!r}")
        return cls(dict(labels or {}), dict(units or {}))

    def along(self, layout: Iterable[Block], outputs: list[str]) -> "Captions":
        """Knowing the axes of these series too, which the result for one of their points keeps."""
        with_axes = (block for block in layout if block.axis is not None and not block.labelled)
        found = {block.name: block for block in with_axes if outputs[block.start] == f"{block.name}[0]"}
        return replace(self, series=self.series | found)

    @property
    def names(self) -> Iterable[str]:
        return self.labels | self.units

    @cached_property
    def _shared(self) -> set[str]:
        return {label for label, count in Counter(self.labels.values()).items() if count > 1}

    def label(self, name: str) -> str:
        """A point of a series takes the series' label, and a label that several share keeps the name beside it."""
        whole = name if name in self.labels else _series_of(name)
        label = self.labels.get(whole) or whole
        return (f"{label} ({whole})" if label in self._shared else label) + name.removeprefix(whole)

    def headline(self, name: str) -> str:
        """The label, and for a point of a series its place on the axis: 'T[15] (at hours = 0.65)'."""
        block = self.series.get(_series_of(name))
        position = name.removeprefix(_series_of(name)).strip("[]")
        if block is None or block.axis is None or not position.isdecimal():
            return self.label(name)
        axis = f"{self.label(block.axis_name)} = " if block.axis_name else ""
        place = f"{place_text(block.axis, int(position))} {self.unit(block.axis_name)}".rstrip()
        return f"{self.label(name)} (at {axis}{place})"

    def unit(self, name: str) -> str:
        return self.units.get(name, self.units.get(_series_of(name), ""))

    def full(self, name: str) -> str:
        """'Wind speed [m/s]'"""
        return with_unit(self.label(name), self.unit(name))


def with_unit(text: str, unit: str) -> str:
    return f"{text} [{unit}]" if unit else text


def _series_of(name: str) -> str:
    return place.series if (place := Place.of(name)) else re.sub(r"\[[^\[\]]*\]$", "", name)
