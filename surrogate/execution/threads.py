"""Whether a model may be called on several threads at once."""

import dis
import itertools
from types import CodeType

from surrogate.execution.packing import ModelPickler
from surrogate.execution.survey import Survey, is_dunder


def is_unsafe_on_threads(job: object) -> bool:
    """Whether the job may assign to a global, which threads would share, and can be given processes instead."""
    survey = Survey(job, (), ModelPickler)
    if not survey.sendable:  # its locks may well be there for the threads
        return False
    modules = {space.name for space in survey.namespaces.values()}
    reached, others = set(survey.held), {code for code, _ in survey.code_met}
    while more := {code for code in others - reached if _may_be_called(code, reached)}:
        reached |= more
    return any(_assigns_global(code, modules) for code in reached)


def _may_be_called(code: CodeType, callers: set[CodeType]) -> bool:
    top, *_ = code.co_qualname.split(".")
    wanted = top if is_dunder(code.co_name) or "<locals>" in code.co_qualname else code.co_name
    return any(wanted in caller.co_names for caller in callers)


def _assigns_global(code: CodeType, modules: set[str]) -> bool:
    """As in `global x; x = 1`, `x.y = 1` or `x[0] = 1`. `x += 1` is a counter, which the user means to read here."""
    shared = set()
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        start = step.positions and (step.positions.lineno, step.positions.col_offset)
        if step.opname == "LOAD_GLOBAL" or (
            step.opname.startswith(("LOAD_FAST", "LOAD_DEREF")) and step.argval in modules
        ):
            shared.add(start)
        counts = before.opname == "SWAP" or (before.opname == "BINARY_OP" and before.argrepr.endswith("="))
        member = step.opname in ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE") and start in shared
        if (step.opname == "STORE_GLOBAL" or member) and not counts:
            return True
    return False
