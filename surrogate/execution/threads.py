"""Whether a model may be called on several threads at once."""

import dis
import itertools
from types import CodeType

from surrogate.execution.packing import ModelPickler
from surrogate.execution.survey import Survey, is_dunder

_MAKERS = ("__init__", "__post_init__")  # their `self` is new


def is_unsafe_on_threads(job: object) -> bool:
    """Whether the job may assign to something that threads would share, and can be given processes instead."""
    survey = Survey(job, (), ModelPickler)
    if not survey.sendable:  # its locks may well be there for the threads
        return False
    modules = {space.name for space in survey.namespaces.values()}
    reached, others = set(survey.held), {code for code, _ in survey.code_met}
    while more := {code for code in others - reached if _may_be_called(code, reached)}:
        reached |= more
    return any(_assigns_shared(code, modules) for code in reached)


def _may_be_called(code: CodeType, callers: set[CodeType]) -> bool:
    top, *_ = code.co_qualname.split(".")
    wanted = top if is_dunder(code.co_name) or "<locals>" in code.co_qualname else code.co_name
    return any(wanted in caller.co_names for caller in callers)


def _assigns_shared(code: CodeType, modules: set[str]) -> bool:
    """As in `global x; x = 1`, `x.y = 1`, `x[0] = 1` or `x.update(y=1)`, where x outlasts the call.

    `x += 1` is a counter, which the user means to read here.
    """
    lasting = {*modules, *code.co_freevars, *(() if code.co_name in _MAKERS else ("self",))}
    starts, was_shared = set(), False
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        start = step.positions and (step.positions.lineno, step.positions.col_offset)
        if was_shared and step.opname in ("LOAD_METHOD", "LOAD_ATTR") and step.argval == "update":
            return True
        if was_shared and step.opname == "STORE_FAST":  # another name for the same
            lasting.add(step.argval)
        local = step.opname.startswith(("LOAD_FAST", "LOAD_DEREF"))
        if was_shared := step.opname == "LOAD_GLOBAL" or (local and step.argval in lasting):
            starts.add(start)
        counts = before.opname == "SWAP" or (before.opname == "BINARY_OP" and before.argrepr.endswith("="))
        whole = step.opname == "STORE_GLOBAL" or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars)
        member = step.opname in ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE") and start in starts
        if ((whole or member) and not counts) or (was_shared and before.argval == "setattr"):
            return True
    return False
