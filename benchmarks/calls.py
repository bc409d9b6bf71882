"""Seconds for every public call and command, on a small study and on a large one. benchmarks/decisions.py has the rest.

python benchmarks/calls.py
"""

import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_table import print_table
from scipy import stats

import surrogate

SIZES = {"4 inputs, 64 runs": (4, 64, 1), "20 inputs, 256 runs of 1,000 values": (20, 256, 1000)}
MODEL = """import numpy as np
def model(**inputs):
    x, t = np.array(list(inputs.values())), np.linspace(0.1, 3, {points})
    y = (1 + x[0]) * np.exp(-(0.2 + x[1]) * t) + np.hypot(x[2] * t, x[3:] @ (0.5 ** np.arange(len(x) - 3)))
    return y if len(y) > 1 else y[0]
"""


def measure(count, runs, points, folder):
    seconds = {}

    def timed(label, call, *arguments, **options):
        start = time.perf_counter()
        found = call(*arguments, **options)
        seconds[label] = time.perf_counter() - start
        return found

    def command(label, *words):
        done = timed(
            f"`surrogate {label}`",
            subprocess.run,
            [sys.executable, "-m", "surrogate", *words],
            cwd=folder,
            capture_output=True,
        )
        assert done.returncode in (0, 1), done.stderr

    inputs, source = {f"x{j}": stats.uniform() for j in range(count)}, {}
    (folder / "model.py").write_text(MODEL.format(points=points))
    lines = (f'{name} = {{ distribution = "uniform", low = 0, high = 1 }}' for name in inputs)
    (folder / "study.toml").write_text(
        "\n".join([f'runs = {runs}\n[model]\npython = "model.py:model"\n[inputs]', *lines])
    )
    exec(MODEL.format(points=points), source)
    model = source["model"]

    result = timed("`analyze`", surrogate.analyze, model, inputs, runs=runs)
    timed("`analyze_data`", surrogate.analyze_data, result.x, result.y, inputs)
    timed("`print(result)`", repr, result)
    timed("`result[output]`", result.__getitem__, 0)
    for name in ("to_frame", "to_dict", "to_salib", "interactions"):
        timed(f"`{name}`", getattr(result, name))
    kinds = ("indices", "interactions", "effects", "distribution", "fit", *["time", "outputs"] * (points > 1))
    timed("`plot`, every kind", lambda: [result.plot(kind).savefig(folder / "plot.png") for kind in kinds])
    timed("`report`", result.report, folder / "report.html")
    timed("`what_if`", result.what_if, {"x0": stats.uniform(0.2, 0.5)})
    timed("`pickle.dumps(result)`", pickle.dumps, result)
    timed("`save`", result.surrogate.save, folder / "saved.npz")
    loaded = timed("`load`", surrogate.load, folder / "saved.npz")
    timed("`sobol_indices`", surrogate.sobol_indices, loaded)
    rows = pd.DataFrame(np.random.default_rng(0).random((1000, count)), columns=list(inputs))
    timed("`predict`, 1,000 rows with sds", loaded.predict, rows, return_std=True)
    timed("`Joint.from_sample`, 1,000 rows", surrogate.Joint.from_sample, rows + rows[["x0"]].to_numpy())
    study = surrogate.Study(folder / "asked", inputs)
    asked = timed("`Study.ask`", study.ask, runs)
    outputs = pd.DataFrame(np.reshape([model(**row) for row in asked[list(inputs)].to_dict("records")], (runs, -1)))
    told = pd.concat([asked, outputs.rename(columns="y[{}]".format if points > 1 else lambda _: "y")], axis=1)
    timed("`Study.tell`", study.tell, told)
    timed("`Study.add`", surrogate.Study(folder / "added", inputs).add, told.drop(columns="run"))
    timed("`Study.status`", study.status)
    timed("`Study.to_frame`", study.to_frame)

    told.to_csv(folder / "told.csv", index=False)
    rows[:100].to_csv(folder / "cases.csv", index=False)
    command("init", "init", "demo")
    command("run", "run", "study.toml")
    command("status", "status", "study.toml")
    command("report", "report", "study.toml")
    command("compare", "compare", "study.toml", "--salib-runs", str(16 * (count + 2)))
    command("predict", "predict", "saved.npz", "cases.csv", "--to", "predicted.csv")
    command("fit", "fit", "told.csv", "--output", "y*", "--inputs", "study.toml")
    command("sample", "sample", "study.toml", "--directory", "handed", "--to", "handed.csv")
    command("tell", "tell", "study.toml", "told.csv", "--directory", "handed")
    command("add", "add", "study.toml", "told.csv", "--directory", "brought", "--output", "y*")
    return seconds


if __name__ == "__main__":
    columns = {}
    for label, size in SIZES.items():
        with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
            columns[label] = measure(*size, Path(directory))
    print_table(["seconds", *columns], [[label, *row] for label, row in pd.DataFrame(columns).round(3).iterrows()])
