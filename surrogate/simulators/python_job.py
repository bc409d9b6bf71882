"""Calling a Python model."""

import inspect
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from surrogate.errors import InputError
from surrogate.simulators.outcome import Outcome, to_outcome
from surrogate.simulators.returned import as_mapping

if TYPE_CHECKING:
    from surrogate.inputs import Inputs


@dataclass(frozen=True)
class PythonJob:
    """A Python model as a worker runs it. Its arguments are built anew for each call, so it may change them."""

    load: Callable[[], Callable[..., Any]]  # gives the function
    names: tuple[str, ...]
    by_name: bool
    vectorized: bool
    labelled: bool  # some input is a category, so a row is an array of objects

    @classmethod
    def of(cls, load: Callable[[], Callable[..., Any]], inputs: "Inputs", vectorized: bool) -> "PythonJob":
        return cls(load, inputs.names, inputs.by_name, vectorized, any(each.labels for each in inputs.marginals))

    def check(self) -> None:
        function = self.load()
        try:
            signature = inspect.signature(function, follow_wrapped=False)
        except (TypeError, ValueError):  # compiled functions may not tell
            return
        try:
            signature.bind(**dict.fromkeys(self.names)) if self.by_name else signature.bind(None)
        except TypeError as error:
            call = ", ".join(f"{name}=..." for name in self.names) if self.by_name else "x"
            advice = (
                "Name its arguments as the inputs are named, or take **inputs"
                if self.by_name
                else "Give the inputs as a dict of distributions to have them passed by name"
            )
            name = getattr(function, "__name__", "model")
            raise InputError(
                f"the model {name}{signature} cannot be called as {name}({call}): {error}. {advice}"
            ) from None

    def run(self, numbers: Sequence[int], rows: Sequence[Sequence[object]]) -> list[Outcome]:
        """One outcome for each row. A vectorized call that raises gives one for them all."""
        function = self.load()
        if not self.vectorized:
            called = [self._call(function, list(row), row) for row in rows]
            return [value if isinstance(value, Outcome) else to_outcome(value) for value in called]
        returned = self._call(function, self._columns(rows) if self.by_name else [], rows)
        if isinstance(returned, Outcome):
            return [returned]
        return [to_outcome(value) for value in _by_row(returned, len(rows))]

    def _columns(self, rows: Sequence[Sequence[object]]) -> list[Any]:
        import numpy as np

        columns = zip(*rows, strict=True)
        # NumPy would turn the labels 1 and "a" into two strings.
        return [np.array(column, dtype=object if len(set(map(type, column))) > 1 else None) for column in columns]

    def _call(self, function: Callable[..., Any], by_name: list[Any], by_position: Sequence[Any]) -> Any:
        try:
            if self.by_name:
                return function(**dict(zip(self.names, by_name, strict=True)))
            import numpy as np

            return function(np.array(by_position, dtype=object if self.labelled else float))
        except (Exception, SystemExit) as error:
            own_frames = error.__traceback__.tb_next if error.__traceback__ else None
            detail = "".join(traceback.format_exception(type(error), error, own_frames)).rstrip()
            message = str(error).strip().partition("\n")[0][:300]
            return Outcome(cause=f"{type(error).__name__}: {message}".removesuffix(": "), detail=detail)


def _by_row(returned: Any, count: int) -> list[Any]:
    import numpy as np

    if (parts := as_mapping(returned)) is not None:
        columns = {key: _by_row(part, count) for key, part in parts.items()}
        return [{key: column[k] for key, column in columns.items()} for k in range(count)]
    if isinstance(returned, tuple) and {np.shape(part) for part in returned} == {(count,)}:
        returned = np.ma.column_stack(returned)  # `return u, v`, which with two rows in a call would pass for those
    if hasattr(returned, "iterrows"):  # a frame whose columns are an axis
        returned = [row for _, row in returned.iterrows()]
    rows = returned if isinstance(returned, list) else np.asanyarray(returned)
    shape = (len(rows),) if isinstance(rows, list) else rows.shape
    if count == 1 and shape[:1] != (1,):  # a repeat is one row, which a model may squeeze away
        return [returned]
    if shape[:1] != (count,):
        raise InputError(
            f"a vectorized model must return one row for each run, shape ({count},) or ({count}, outputs), "
            f"but it returned shape {shape}"
        )
    return list(rows)
