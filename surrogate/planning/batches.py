"""Where batches begin and end. Nothing but the inputs and `batch_size` moves these boundaries."""

from surrogate.inputs import Inputs


def batch_bounds(position: int, inputs: Inputs, batch_size: int) -> tuple[int, int]:
    """(start, end) of the batch that holds the run at this position, counted from 0."""
    start, end = 0, max(32, 4 * len(inputs.varying), batch_size)
    while end <= position:
        start, end = end, end + max(batch_size, end // 4)
    return start, end
