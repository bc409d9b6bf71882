"""Text beside a pattern's group that may belong to the number, such as the k of 4.7k or the 345.6 of 12 345.6."""

import re

from surrogate.simulators.written_numbers import Caught, around_group

# Prefixes that are seldom a unit by themselves. K, T, m and g usually are one, as is a prefix with a unit: kN.
_SCALE = re.compile(r"(?:[kMGunpf\u00b5\u03bc]|(?i:meg))(?![^\W\d])")
_MILLI = re.compile(r"m(?![\w/^*])")
_SPICE_NUMBER = re.compile(r"(?<![\w.])\d+\.\d+(?:[unp]|(?i:meg))\b")  # beside which an m is hardly a metre
_FACTOR = re.compile(
    r"\*\^[-+]?\d+"  # Mathematica
    r"| ?[*x\u00d7\u00b7] ?10(?:(?:\^|\*\*)\S+|[\u207b\u00b9\u00b2\u00b3\u2074-\u2079]+)"
    r"|[EDQ] \d\d\b|[qQ][-+]\d+"  # Fortran with a blank for the plus sign, and in quadruple precision
    r"|(?:_\d{3})+\b"
)
_COMMON_FACTOR = re.compile(r"1\.0e[-+]\d+ \*$", re.MULTILINE)  # that MATLAB prints above a matrix
_SHORT_EXPONENT = re.compile(r"[-+]?\d\.\d\d?-\d{3}")  # or a range, as in 0.5-100
_SPACED = r"[-+]?[1-9]\d{0,2}(?: \d{3})+(?:\.\d+)?"
# Among further numbers, the spaces are those of a list.
_SPACED_ALONE = re.compile(rf"(?<![\w.])(?<![\d.] ){_SPACED}(?![.,]?\d|[eEdD][-+]?\d|[ \t]+[-+.]*\d)")
_OPTIONAL_SPACE = r"(?:(?:\\s| )[*?])*"
_CLASS_WITH_SPACE = re.compile(r"\[(?!\^)[^\]]*(?: |\\s)[^\]]*\]")


def spaced_number(caught: Caught, pattern: str) -> float | None:
    """The value of 12 345.6, if the group asks for spaces among the digits, as ([\\d .]+) does."""
    if _CLASS_WITH_SPACE.search(around_group(pattern)[1]) and re.fullmatch(_SPACED, caught.text.strip()):
        return float(caught.text.replace(" ", ""))
    return None


def refuse_part_of_number(caught: Caught, pattern: str) -> None:
    """Raises ValueError if the number may go on outside the group, and the pattern does not say what stands there."""
    text, after = caught.text.strip(), caught.after
    if not re.fullmatch(r"[-+\u2212]?[.\d][-+.,\deEdD]*", text):
        return
    if _SHORT_EXPONENT.fullmatch(text) and "\\S" not in around_group(pattern)[1]:
        raise ValueError(
            f"{text!r} may be a range, or Fortran's {text[:-4]}e{text[-4:]}. "
            "Put the dash of a range into the pattern, or write the group as (\\S+) for Fortran's number"
        )
    if not _spells_what_precedes(caught, pattern):
        _refuse_spaced(caught, at_start=False)
    if _spells_what_follows(caught, pattern):
        return
    _refuse_spaced(caught, at_start=True)
    if caught.text != caught.text.rstrip():
        return
    if decimals := re.match(r",\d+", after):  # which are read with the group, as in 1,5
        text, after = text + decimals[0], after[decimals.end() :]
    in_spice = _MILLI.match(after) if _SPICE_NUMBER.search(caught.before + "\n" + after) else None
    if ending := _SCALE.match(after) or in_spice or _FACTOR.match(after):
        raise ValueError(
            f"in {text + ending[0]!r}, {ending[0].strip()!r} may scale the number. Have the program write plain "
            f"numbers, or put {ending[0]!r} after the pattern's group to read {text} as it stands"
        )
    if _COMMON_FACTOR.match(text + after):
        raise ValueError(f"{text!r} is a factor for the numbers below it. Have the program write plain numbers")


def _refuse_spaced(caught: Caught, at_start: bool) -> None:
    """at_start: whether to look for thousands that begin with the group, or for those that began before it."""
    head = caught.before.rpartition("\n")[2]
    line = head + caught.text + caught.after.partition("\n")[0]
    start, end = len(head), len(head) + len(caught.text)
    for spaced in _SPACED_ALONE.finditer(line):
        if at_start:
            is_cut = spaced.start() <= start <= spaced.start() + 1 and end < spaced.end()
        else:  # in 'step 12 345.6 K', the 12 belongs to the word before it
            is_cut = spaced.start() + 1 < start < spaced.end() and line[: spaced.start()].rstrip().endswith(("=", ":"))
        if is_cut:
            raise ValueError(
                f"{spaced[0]!r} may be one number or several. For one, write the group as ([-\\d .]+); "
                "for several, put the others into the pattern, as in ([\\d.]+) \\d"
            )


def _spells_what_follows(caught: Caught, pattern: str) -> bool:
    rest = re.sub(f"^{_OPTIONAL_SPACE}", "", around_group(pattern)[2])
    return rest.startswith("(?=") or (caught.matched_after > 0 and bool(rest) and not rest.startswith((".*", ".+")))


def _spells_what_precedes(caught: Caught, pattern: str) -> bool:
    lead = re.sub(f"{_OPTIONAL_SPACE}$", "", around_group(pattern)[0])
    matched = caught.before[len(caught.before) - caught.matched_before :]
    return "(?<=" in lead or (bool(matched.strip()) and not re.search(r"(?<!\\)\.[*+]\??$", lead))
