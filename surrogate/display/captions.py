"""The labels and units under which inputs and outputs are shown."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from surrogate.errors import InputError


@dataclass(frozen=True)
class Captions:
    """By the name of an input, a group, an output or a whole series."""

    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, labels: Any, units: Any) -> "Captions":
        for option, texts in (("labels", labels), ("units", units)):
            if texts is not None and not isinstance(texts, Mapping):
                raise InputError(f"{option} must be a dict from a name to a text, got {texts!r}")
            for name, text in (texts or {}).items():
                if not isinstance(name, str) or not isinstance(text, str):
                    raise InputError(f"{option}: the entry for {name!r} must be text, got {text!r}")
        return cls(dict(labels or {}), dict(units or {}))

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

    def unit(self, name: str) -> str:
        return self.units.get(name, self.units.get(_series_of(name), ""))

    def full(self, name: str) -> str:
        """'Wind speed [m/s]'"""
        return with_unit(self.label(name), self.unit(name))


def with_unit(text: str, unit: str) -> str:
    return f"{text} [{unit}]" if unit else text


def _series_of(name: str) -> str:
    return re.sub(r"\[[^\[\]]*\]$", "", name)
