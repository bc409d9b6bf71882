"""Where batches begin and end, and which runs fill space. The outputs never move these."""

from surrogate.inputs import Inputs

# This many Sobol' points miss under 0.3% of the boxes that hold 5% of the probability, in three or four inputs.
_ENOUGH_TO_FIND_A_REGIME = 80
_FIRST_FOR_LIMITS = 96  # about a third go far out, and the rest can learn two failure modes


def batch_bounds(position: int, inputs: Inputs, batch_size: int, limits: bool = False) -> tuple[int, int]:
    """(start, end) of the batch that holds the run at this position, counted from 0.

    With limits the first batch is smaller, since central runs say little about the tails.
    """
    start, end = 0, max(32, (2 if limits else 4) * len(inputs.varying), batch_size)
    while end <= position:
        # About a quarter more, in whole multiples, so that no worker idles at the end of a batch.
        start, end = end, end + batch_size * max(1, (end + 2 * batch_size) // (4 * batch_size))
    return start, end


def space_filling_quota(runs: int, first_batch: int, limits: bool = False) -> int:
    """How many of the first `runs` must be space-filling: every other one until a regime would show, and half of all.

    Choosing a run trusts the surrogate, so only these runs can find what the surrogate knows nothing of.
    With limits those come first, as some of their runs fill the tails and trust no surrogate either.
    """
    if limits:
        return min(runs, max(first_batch, min(runs // 2, runs - _FIRST_FOR_LIMITS)))
    every_other = min((runs + first_batch) // 2, _ENOUGH_TO_FIND_A_REGIME)
    return min(runs, max(first_batch, every_other, runs // 2))
