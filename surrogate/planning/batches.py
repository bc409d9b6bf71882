"""Where batches begin and end. Nothing but the inputs and `batch_size` moves these boundaries."""

from surrogate.inputs import Inputs


def batch_bounds(position: int, inputs: Inputs, batch_size: int) -> tuple[int, int]:
    """(start, end) of the batch that holds the run at this position, counted from 0."""
    start, end = 0, max(32, 4 * len(inputs.varying), batch_size)
    while end <= position:
        # About a quarter more, in whole multiples, so that no worker idles at the end of a batch.
        start, end = end, end + batch_size * max(1, (end + 2 * batch_size) // (4 * batch_size))
    return start, end
