"""One zip file of arrays and JSON."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from sklearn.base import clone

from surrogate.assessment.assessment import assess
from surrogate.derived.definitions import read_derived
from surrogate.errors import InputError
from surrogate.fit import Fit
from surrogate.methods.archive import released
from surrogate.methods.archive.packing import CLASSES, MissingFunctionError, Packer, Unpacker
from surrogate.runs.runs import Runs

FORMAT = "surrogate-gsa surrogate"
VERSION = 3
_HEADER = "surrogate.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


def save(estimator: Any, path: str | os.PathLike[str], with_held_out: bool = False) -> None:
    """An earlier file at `path` is replaced only once the new one is complete.

    with_held_out: for a study, which has the runs, and is then spared their cross-validation.
    """
    fit, assessment, packer, options = estimator.fit_, estimator.assessment_, Packer(), {}
    state = {
        **{name: getattr(fit, name) for name in ("inputs", "basis", "seed", "scaling", "posterior", "noise", "mapped")},
        **{name: getattr(fit.runs, name) for name in ("output_names", "several", "blocks")},
        "settings": list(fit.settings),
        "sd_factors": fit.sd_factors,
        "checks": assessment and assessment.checks,
        "estimates": assessment and assessment.estimates,
        "feature_names": list(getattr(estimator, "feature_names_in_", ())),
        "held_out": fit.held_out_parts if with_held_out else [],
    }
    state = {name: packer.pack(value) for name, value in state.items()}
    for name, value in estimator.get_params(deep=False).items():
        with suppress(TypeError):  # an object such as a weight distribution has done its work, and is left out
            options[name] = packer.pack_field(name, fit.inputs if name == "inputs" and value is not None else value)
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


def read(
    path: str | os.PathLike[str],
    methods: Mapping[str, type],
    activation: Any = None,
    derived: Any = None,
    runs: Runs | None = None,
) -> Any:
    """The estimator. runs: those of its fit, if it was saved with their held-out predictions."""
    functions = dict(read_derived(derived))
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
                return _restore(header, archive, methods[header["method"]], activation, functions, runs)
    except MissingFunctionError as error:
        raise InputError(f"{path}: {error}") from None
    except (*_DAMAGE, OSError) as error:
        raise InputError(f"{path} is damaged, or is no saved surrogate ({error}); fit and save it again") from None
    raise InputError(
        f"{path} has format version {header['version']!r}, and this release reads {VERSION}; upgrade surrogate-gsa"
    )


def _restore(
    header: dict[str, Any],
    archive: zipfile.ZipFile,
    method: type,
    activation: Any,
    derived: dict[str, Any],
    runs: Runs | None,
) -> Any:
    def array(position: int) -> np.ndarray:
        with archive.open(f"{position}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            if member.read():  # the checksum is tested at a member's end
                raise ValueError(f"array {position} is longer than its shape")
            return values

    is_current = header["version"] == VERSION
    objects = header["objects"] if is_current else released.renamed(header["objects"], header["version"])
    unpack = Unpacker(objects, array, activation, derived, CLASSES if is_current else released.CLASSES).unpack
    state = {name: unpack(packed) for name, packed in header["state"].items()}
    state = state if is_current else released.migrated(state, header)
    # A user's subclass is saved as the method that it extends.
    known = method().get_params()
    estimator = method(**{name: unpack(packed) for name, packed in header["options"].items() if name in known})
    runs = runs or Runs.none(state["basis"], state["output_names"], state["several"], state["blocks"])
    fit = Fit(
        **{name: state[name] for name in ("inputs", "seed", "scaling", "posterior", "noise", "settings")},
        method=clone(estimator).set_params(random_state=state["seed"]),
        runs=replace(runs, inputs=state["basis"]),
        mapped=state.get("mapped", {}),
        known_sd_factors=state["sd_factors"],
        cross_predict=partial(list, state["held_out"]),
    )
    # Parts that do not fit together should fail here, where the file can be named.
    fit.mean(fit.inputs.from_unit(np.full((1, len(fit.inputs)), 0.5)))
    if state["feature_names"]:
        estimator.feature_names_in_ = np.array(state["feature_names"], dtype=object)
    return estimator.holding(fit, state["checks"] and assess(fit).knowing(state["checks"], state["estimates"]))
