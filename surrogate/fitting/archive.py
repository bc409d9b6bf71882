"""Saved surrogates: one zip file of arrays and JSON. docs/saved-surrogates.md describes the format."""

import json
import os
import uuid
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from surrogate.errors import InputError
from surrogate.fitting.estimator import Estimator
from surrogate.fitting.expansion import predict_all
from surrogate.fitting.methods import METHODS
from surrogate.fitting.packing import ActivationError, Packer, Unpacker

FORMAT = "surrogate-gsa surrogate"
VERSION = 1
_HEADER = "surrogate.json"
_STATE = ("inputs_", "several_", "seed_", "scaling_", "expansions_", "assessment_")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


def save(estimator: Estimator, path: str | os.PathLike[str]) -> None:
    """An earlier file at `path` is replaced only once the new one is complete."""
    packer, options = Packer(), {}
    state = {name: packer.pack(getattr(estimator, name)) for name in _STATE}
    for name, value in estimator.get_params(deep=False).items():
        with suppress(TypeError):  # an object such as a weight law has done its work, and goes back to its default
            options[name] = packer.pack_field(
                name, estimator.inputs_ if name == "inputs" and value is not None else value
            )
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": estimator.name,
        "options": {name: value for name, value in options.items() if name in METHODS[estimator.name]().get_params()},
        "has_header": hasattr(estimator, "feature_names_in_"),
        "columns": list(getattr(estimator, "feature_names_in_", ())),
        "state": state,
        "objects": packer.objects,
    }
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        with draft.open("xb") as file:
            _write(file, header, packer.arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot save the surrogate as {path}: {error.strerror}; give a file's path") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _write(file: IO[bytes], header: dict[str, Any], arrays: list[np.ndarray]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(_HEADER, "w") as member:
            member.write(json.dumps(header, allow_nan=False).encode())
        for position, array in enumerate(arrays):
            with archive.open(f"{position}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str], activation: Any = None) -> Estimator:
    """The fitted estimator that `save` wrote. If its activation was a function, pass that again."""
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            header = json.loads(archive.read(_HEADER))
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] == VERSION:
                return _restore(header, archive, activation)
    except ActivationError as error:
        raise InputError(f"{path}: {error}") from None
    except (*_DAMAGE, OSError) as error:
        raise InputError(f"{path} is damaged, or is no saved surrogate ({error}); fit and save it again") from None
    raise InputError(
        f"{path} has format version {header['version']!r}, and this release reads {VERSION}; upgrade surrogate-gsa"
    )


def _restore(header: dict[str, Any], archive: zipfile.ZipFile, activation: Any) -> Estimator:
    def array(position: int) -> np.ndarray:
        with archive.open(f"{position}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            if member.read():  # the checksum is tested at a member's end
                raise ValueError(f"array {position} is longer than its shape")
            return values

    unpacker = Unpacker(header["objects"], array, activation)
    estimator = METHODS[header["method"]](**{name: unpacker.unpack(each) for name, each in header["options"].items()})
    for name in _STATE:
        setattr(estimator, name, unpacker.unpack(header["state"][name]))
    inputs = estimator.inputs_
    estimator.n_features_in_ = len(inputs)
    if header["has_header"]:
        estimator.feature_names_in_ = np.array(header.get("columns", inputs.names), dtype=object)
    # Parts that do not fit together should fail here, where the file can be named.
    predict_all(estimator.expansions_, inputs.from_unit(np.full((1, len(inputs)), 0.5)), len(estimator.scaling_.scale))
    return estimator
