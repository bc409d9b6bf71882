"""Filling {{ name }} in a simulator's input, and leaving every other byte alone."""

import codecs
import difflib
import re
from collections.abc import Mapping, Sequence

from surrogate.errors import InputError

_PLACEHOLDER = re.compile(rb'\{\{[ \t]*("\{\{"|[^{}\r\n]+?)[ \t]*\}\}')
_LITERAL_BRACES = '"{{"'


def fill(template: bytes, values: Mapping[str, object]) -> bytes:
    """Put in each value: a float with every digit needed to read it back, an integer or a label as it is."""
    texts = {_LITERAL_BRACES: "{{", **{name: str(value) for name, value in values.items()}}

    def replace(match: re.Match[bytes]) -> bytes:
        name = match[1].decode(errors="replace")
        return texts[name].encode() if name in texts else match[0]

    return _PLACEHOLDER.sub(replace, template)


def inputs_used(template: bytes, names: Sequence[str], where: str) -> set[str]:
    """The inputs that a template takes. A placeholder that names none is a mistake; `{{1, 2}}` is just text."""
    if template.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{where} is saved as UTF-16, in which no placeholder can be filled; save it as UTF-8")
    used = set()
    for match in _PLACEHOLDER.finditer(template):
        name = match[1].decode(errors="replace")
        if name in names:
            used.add(name)
        elif re.split(r"\s*[-+*/|:]", name)[0] in names:
            raise InputError(f"{where}: {{{{ {name} }}}} cannot be filled, as a placeholder holds a name and no more")
        elif re.fullmatch(r"[^\W\d][\w \ufffd]*", name):
            line = template.count(b"\n", 0, match.start()) + 1
            close = difflib.get_close_matches(name, names, n=1)
            advice = f"did you mean {close[0]!r}?" if close else f"the inputs are {', '.join(names)}."
            raise InputError(
                f"{where}, line {line}: {{{{ {name} }}}} is not an input; {advice} "
                f"For two literal braces, write {{{{ {_LITERAL_BRACES} }}}}"
            )
    return used
