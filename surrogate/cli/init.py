"""`surrogate init`."""

import shlex
from argparse import Namespace

from surrogate.cli.terminal import answer
from surrogate.errors import InputError

_FILES = {
    "study.toml": """\
runs = 128    # the most runs to spend; raise it later, and only the difference is run
seed = 0

[model]
python = "model.py:simulate"    # paths are relative to this file

[inputs]
length = { distribution = "uniform", low = 1.8, high = 2.2 }
width = { distribution = "triangular", low = 0.045, mode = 0.05, high = 0.055 }
height = { distribution = "normal", mean = 0.1, sd = 0.003 }
stiffness = { distribution = "lognormal", mean = 2.1e11, sd = 1.0e10 }
load = { distribution = "gumbel", mean = 1000, sd = 150 }
""",
    "model.py": '''\
"""Put your own simulator here: one argument for each input of study.toml."""


def simulate(length, width, height, stiffness, load):
    """How far the tip of a cantilever bends under a load, in metres."""
    inertia = width * height**3 / 12
    return load * length**3 / (3 * stiffness * inertia)
''',
}


def init(args: Namespace) -> None:
    paths = {args.folder / name: text for name, text in _FILES.items()}
    if args.folder.is_file():
        raise InputError(f"{args.folder} is a file; name a folder")
    for path in paths:
        if path.exists():
            raise InputError(f"{path} exists already, and was left alone; name another folder")
    args.folder.mkdir(parents=True, exist_ok=True)
    for path, text in paths.items():
        path.write_text(text, encoding="utf-8")
    study = str(args.folder / "study.toml")
    text = f"Wrote {' and '.join(map(str, paths))}. Next: surrogate run {shlex.quote(study)}"
    answer(text, {"study": study}, args.json)
