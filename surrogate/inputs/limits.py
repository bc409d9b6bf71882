"""The sizes that are refused at once."""

from surrogate.errors import InputError

MAX_INPUTS = 2_000
MAX_ROWS = 2_000_000
MAX_OUTPUTS = 1_000_000
MAX_APART = 20_000  # outputs of a method that does not reduce them to components
MAX_CELLS = 600_000_000
MAX_INDICES = 50_000_000
MAX_LABELS = 200
MOST_ASSESSED = 2000  # outputs of a reduced fit that are each checked on their own


def check_size(rows: int, inputs: int, outputs: int = 1, reduced: bool = True) -> None:
    checked = min(outputs, MOST_ASSESSED) if reduced else outputs
    for what, size, limit in (
        ("inputs", inputs, MAX_INPUTS),
        ("runs", rows, MAX_ROWS),
        ("outputs", outputs, MAX_OUTPUTS),
        ("outputs for another method than the default, or transform='log',", checked, MAX_APART),
        (
            "values (runs times columns)",
            rows * (inputs + outputs),
            MAX_CELLS if outputs > MAX_APART else MAX_CELLS // 3,
        ),
        ("indices (outputs times inputs)", outputs * inputs, MAX_INDICES),
        ("second-order indices (outputs times inputs squared)", checked * inputs**2, MAX_INDICES),
    ):
        if size > limit:
            raise InputError(f"{size:,} {what} are over the limit of {limit:,}; analyse a part of them")
