"""What a what-if says of itself."""

from surrogate.checks import listed
from surrogate.inputs import Inputs
from surrogate.inputs.changes import unmoved_partners


def what_if_notes(before: Inputs, inputs: Inputs) -> tuple[str, ...]:
    pairs = zip(inputs.items(), before.marginals, strict=True)
    changes = [f"{name} were {new.description}" for (name, new), old in pairs if new is not old]
    if not changes and not inputs.same_as(before):
        changes = [f"the dependence were {'; '.join(inputs.dependence) or 'none'}"]
    notes = [f"This is what would be if {', and '.join(changes)}. No run was added."] if changes else []
    return (*notes, *(_unmoved_note(name, partners) for name, partners in unmoved_partners(inputs).items()))


def _unmoved_note(name: str, partners: list[str]) -> str:
    kept = "it keeps its distribution and its" if len(partners) == 1 else "they keep their distributions and their"
    return (
        f"The new distribution of {name} does not move {listed(partners)}: {kept} correlation with {name}. "
        f"Fixing {name} at a value would move {listed(partners)}."
    )
