"""The files of Tecplot and Grace as plain tables: a line of names over rows of numbers.

Every line of the file gives one line, which may be empty, so that messages can name it.
"""

import re
from collections.abc import Iterable, Iterator
from math import inf

from surrogate.errors import InputError

_OPENING = re.compile(r'\s*(variables\s*=\s*($|["\'\\a-z])|(?-i:ZONE)\s.*=|@\s*(title|xaxis|TYPE)\s)', re.IGNORECASE)
_VARIABLES = re.compile(r"\s*variables\s*=", re.IGNORECASE)
_NAME = re.compile(r""""([^"]*)"|'([^']*)'|([^\s,\\]+)""")
_ZONE = re.compile(r"\s*zone\b", re.IGNORECASE)
_RECORD = re.compile(r"\s*(zone\b|\w*auxdata\b|text\b|geometry\b|customlabels\b|,?\s*[a-z]\w*\s*=)", re.IGNORECASE)
_TITLE = re.compile(r'\s*(title\s*=\s*"|filetype\s*=)', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_NODES = re.compile(r"\b(?:n|nodes)\s*=\s*(\d+)", re.IGNORECASE)
_BLOCK_PACKING = re.compile(r"\b(f|datapacking)\s*=\s*(fe)?block", re.IGNORECASE)
_VALUES = re.compile(r"\s*[-+.]*(\d|nan|inf)", re.IGNORECASE)
_GRACE_NAME = re.compile(r'@\s*(xaxis\s+label|yaxis\s+label|s\d+\s+legend|legend\s+string\s+\d+)\s+"(.*)"')


def as_plain_lines(lines: Iterable[str]) -> Iterator[str]:
    """The lines of any other file come back as they are."""
    lines = iter(lines)
    for line in lines:
        if _OPENING.match(line):
            yield from (_grace if line.lstrip().startswith("@") else _tecplot)(line, lines)
        else:
            yield "\n" if _TITLE.match(line) else line


def _header(names: list[str]) -> str:
    return " ".join(f'"{name}"' for name in names) + "\n"


def _tecplot(line: str, lines: Iterator[str]) -> Iterator[str]:
    names: list[str] = []
    nodes_left = inf  # a zone of finite elements lists its nodes, and then the corners of each element
    values: list[str] = []  # of a node, which may take several lines
    in_zone_record = False
    while line:
        if opening := _VARIABLES.match(line):
            text, count = line[opening.end() :], 0
            while (line := next(lines, "")).lstrip().startswith(('"', ",")):
                text, count = text + line, count + 1
            names, nodes_left = ["".join(spellings) for spellings in _NAME.findall(text)], inf
            yield from [_header(names), *"\n" * count]
            continue
        if _RECORD.match(line):
            if _ZONE.match(line):
                in_zone_record, nodes_left, values = True, inf, []
            settings = _QUOTED.sub("", line) if in_zone_record and "auxdata" not in line.lower() else ""
            if _BLOCK_PACKING.search(settings):
                raise InputError("this Tecplot file lists one variable after another. Export it with POINT packing.")
            if nodes := _NODES.search(settings):
                nodes_left = int(nodes[1])
            yield "\n"
        elif not _VALUES.match(line):
            yield line
        elif nodes_left <= 0:
            yield "\n"
        else:
            in_zone_record = False
            words = line.split()
            has_decimal_commas = len(words) == len(names) > 1 and not any(word.endswith(",") for word in words)
            values += words if has_decimal_commas else line.replace(",", " ").split()
            if len(values) < len(names) and line.endswith("\n"):
                yield "\n"
            else:
                yield " ".join(values) + "\n" * line.endswith("\n")
                nodes_left, values = nodes_left - 1, []
        line = next(lines, "")
    if values:
        yield " ".join(values)


def _grace(line: str, lines: Iterator[str]) -> Iterator[str]:
    """As GROMACS writes .xvg files: the label of the x axis names the first column, and the legends the others."""
    x_label, y_label, legends, count = "x", "y", [], 0
    while line.lstrip().startswith(("@", "#")):
        if named := _GRACE_NAME.match(line.lstrip()):
            if named[1].startswith("xaxis"):
                x_label = named[2]
            elif named[1].startswith("yaxis"):
                y_label = named[2]
            else:
                legends.append(named[2])
        line, count = next(lines, ""), count + 1
    yield from ("\n" for _ in range(count - 1))
    yield _header([x_label, *(legends or [y_label])])
    yield line
    yield from ("\n" if later.startswith(("@", "&")) else later for later in lines)
