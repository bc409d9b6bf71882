"""One zip file of arrays and JSON."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from surrogate.errors import InputError
from surrogate.inputs.ranges import Ranges
from surrogate.methods.archive import version_1
from surrogate.methods.archive.packing import CLASSES, ActivationError, Packer, Unpacker

FORMAT = "surrogate-gsa surrogate"
VERSION = 3  # version 2 lacks only fields that have a default
_HEADER = "surrogate.json"
_STATE = (
    "inputs_",
    "basis_",
    "several_",
    "seed_",
    "scaling_",
    "posterior_",
    "chosen_settings_",
    "assessment_",
    "sd_factors_",
    "noise_",
)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """An earlier file at `path` is replaced only once the new one is complete."""
    packer, options = Packer(), {}
    state = {name: packer.pack(getattr(estimator, name)) for name in _STATE}
    if hasattr(estimator, "feature_names_in_"):
        state["feature_names_in_"] = list(estimator.feature_names_in_)
    for name, value in estimator.get_params(deep=False).items():
        with suppress(
            TypeError
        ):  # an object such as a weight distribution has done its work, and goes back to its default
            options[name] = packer.pack_field(
                name, estimator.inputs_ if name == "inputs" and value is not None else value
            )
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": estimator.name,
        "options": options,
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
    with zipfile.ZipFile(file, "w", zipfile.ZIP_STORED) as archive:
        with archive.open(_HEADER, "w") as member:
            member.write(json.dumps(header, allow_nan=False).encode())
        for position, array in enumerate(arrays):
            with archive.open(f"{position}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read(path: str | os.PathLike[str], methods: Mapping[str, type], activation: Any) -> Any:
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            header = json.loads(archive.read(_HEADER))
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] in (1, 2, VERSION):
                return _restore(header, archive, methods[header["method"]], activation)
    except ActivationError as error:
        raise InputError(f"{path}: {error}") from None
    except (*_DAMAGE, OSError) as error:
        raise InputError(f"{path} is damaged, or is no saved surrogate ({error}); fit and save it again") from None
    raise InputError(
        f"{path} has format version {header['version']!r}, and this release reads {VERSION}; upgrade surrogate-gsa"
    )


def _restore(header: dict[str, Any], archive: zipfile.ZipFile, method: type, activation: Any) -> Any:
    def array(position: int) -> np.ndarray:
        with archive.open(f"{position}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            if member.read():  # the checksum is tested at a member's end
                raise ValueError(f"array {position} is longer than its shape")
            return values

    if header["version"] == 1:
        unpack = Unpacker(
            version_1.renamed(header["objects"]), array, activation, CLASSES | version_1.EXTRA_CLASSES
        ).unpack
        state = version_1.state_of(header, unpack)
    else:
        unpack = Unpacker(header["objects"], array, activation, CLASSES).unpack
        state = {name: unpack(packed) for name, packed in header["state"].items()}
    # A user's subclass is saved as the method that it extends.
    known = method().get_params()
    estimator = method(**{name: unpack(packed) for name, packed in header["options"].items() if name in known})
    state = {"basis_": state["inputs_"], "noise_": None, "sd_factors_": np.ones(len(state["scaling_"].scale))} | state
    vars(estimator).update({name: state[name] for name in _STATE}, n_features_in_=len(state["inputs_"]))
    estimator.ranges_, estimator.stand_ins_ = Ranges.of(estimator.basis_), []
    if "feature_names_in_" in state:
        estimator.feature_names_in_ = np.array(state["feature_names_in_"], dtype=object)
    # Parts that do not fit together should fail here, where the file can be named.
    estimator.posterior_.mean(estimator.inputs_.from_unit(np.full((1, estimator.n_features_in_), 0.5)))
    return estimator
