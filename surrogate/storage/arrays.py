"""A run's outputs as the store holds them: JSON for the numbers and the arrays' shapes, and the arrays as bytes."""

import json
import math
import sqlite3
import zlib
from functools import partial
from typing import Any

from surrogate.simulators.values import Array, Axis, InterpolatedNumber, Interpolation, Output, Values, interpolation_of

SCHEMA = """
CREATE TABLE IF NOT EXISTS arrays (
    series TEXT NOT NULL,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    axis BLOB,
    data BLOB NOT NULL,
    PRIMARY KEY (series, number, name)
)"""
_MOST_HELD = 2**17  # bytes; a larger array is read again whenever it is needed
_SELECT = "SELECT axis, data FROM arrays WHERE series = ? AND number = ? AND name = ?"


def write_values(connection: sqlite3.Connection, series: str, number: int, values: Values | None) -> str | None:
    """Replaces the run's arrays, and returns the JSON."""
    header: dict[str, Any] = {}
    rows = []
    for name, value in values.outputs.items() if values is not None else ():
        errors = {"errors": read.errors} if (read := interpolation_of(value)) else {}
        if not isinstance(value, Array):
            header[name] = None if math.isnan(value) else {"value": value, **errors} if errors else value
            continue
        axes = [value.axis] if value.axis else value.frame or []
        axis, data = b"".join(each.data for each in axes) or None, value.bytes
        header[name] = {"shape": value.shape, "gaps": value.gaps, "checksum": _checksum(axis, data), **errors}
        if value.axis:
            header[name] |= {**_described(value.axis), "ended": value.ended}
        elif value.frame:
            header[name]["frame"] = list(map(_described, value.frame))
        rows.append((series, number, json.dumps(name), axis, data))
    connection.execute("DELETE FROM arrays WHERE series = ? AND number = ?", (series, number))
    connection.executemany("INSERT INTO arrays VALUES (?, ?, ?, ?, ?)", rows)
    return None if values is None else json.dumps(header)


def read_values(connection: sqlite3.Connection, series: str, number: int, text: str) -> Values | None:
    """None if an array is damaged. Format version 1 has a number for each entry, and those are joined again."""
    outputs: dict[str, Output] = {}
    for name, entry in json.loads(text).items():
        if not isinstance(entry, dict):
            outputs[name] = math.nan if entry is None else entry
            continue
        read = Interpolation(tuple(entry["errors"])) if "errors" in entry else None
        if "value" in entry:
            outputs[name] = InterpolatedNumber(entry["value"], read)
            continue
        key = series, number, json.dumps(name)
        row = connection.execute(_SELECT, key).fetchone()
        if (
            row is None
            or not all(isinstance(each, bytes | None) for each in row)
            or _checksum(*row) != entry["checksum"]
        ):
            return None
        axis = _axis(row[0], entry) if "axis" in entry else None
        frame = _frame(row[0], entry) if "frame" in entry else None
        data = row[1] if len(row[1]) <= _MOST_HELD else partial(_read_again, connection, key)
        outputs[name] = Array(tuple(entry["shape"]), data, entry["gaps"], axis, entry.get("ended", 0), frame, read)
    return Values(outputs)


def _described(axis: Axis) -> dict[str, Any]:
    return {"axis": axis.name, "dates": axis.dates, "zone": axis.zone}


def _axis(data: bytes, described: dict[str, Any]) -> Axis:
    return Axis(data, described["axis"], described["dates"], described.get("zone", ""))


def _frame(data: bytes, entry: dict[str, Any]) -> tuple[Axis, Axis]:
    """data: the axis of the rows, and then that of the columns."""
    (rows, columns), split = entry["frame"], len(data) * entry["shape"][0] // sum(entry["shape"])
    return _axis(data[:split], rows), _axis(data[split:], columns)


def _read_again(connection: sqlite3.Connection, key: tuple[str, int, str]) -> bytes:
    return connection.execute(_SELECT, key).fetchone()[1]


def _checksum(axis: bytes | None, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(axis or b""))
