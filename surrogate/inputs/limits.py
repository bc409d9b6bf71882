"""The sizes that are refused at once."""

from surrogate.errors import InputError

MAX_INPUTS = 2_000
MAX_ROWS = 2_000_000
MAX_OUTPUTS = 20_000
MAX_CELLS = 200_000_000
MAX_LABELS = 200


def check_size(rows: int, inputs: int, outputs: int = 1) -> None:
    for what, size, limit in (
        ("inputs", inputs, MAX_INPUTS),
        ("runs", rows, MAX_ROWS),
        ("outputs", outputs, MAX_OUTPUTS),
        ("values (runs times columns)", rows * (inputs + outputs), MAX_CELLS),
        ("second-order indices (outputs times inputs squared)", outputs * inputs**2, MAX_CELLS // 4),
    ):
        if size > limit:
            raise InputError(f"{size:,} {what} are over the limit of {limit:,}; analyse a part of them")
