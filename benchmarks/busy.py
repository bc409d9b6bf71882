"""How busy 16 workers are, on a simulator whose runs take a lognormal time with a median of 8 s and a log sd of 0.7.

python benchmarks/busy.py [local] [cluster]
"""

import tempfile
import time
import warnings
import zlib
from pathlib import Path

import numpy as np
from parts import chosen_parts
from simulators import SIMULATORS

import surrogate

CASE, WORKERS, RUNS = SIMULATORS["heat_shield"], 16, 256


def study(label, **options):
    with tempfile.TemporaryDirectory() as directory:

        def model(x):
            start = time.time()
            time.sleep(np.random.default_rng(zlib.crc32(x.tobytes())).lognormal(np.log(8), 0.7))
            y = CASE.model(x[None])[0]
            Path(directory, str(start)).write_text(f"{start} {time.time()}")
            return y

        result = surrogate.analyze(model, CASE.inputs, runs=RUNS, **options)
        starts, ends = np.transpose([np.loadtxt(path) for path in Path(directory).iterdir()])
    serial = surrogate.analyze(lambda x: CASE.model(x[None])[0], CASE.inputs, runs=RUNS)
    same = np.array_equal(result.x, serial.x) and np.array_equal(result.total_order, serial.total_order)
    busy = np.sum(ends - starts) / WORKERS / (ends.max() - starts.min())
    print(f"{label}: {len(starts)} runs, busy {busy:.0%} of the time; {'the' if same else 'NOT the'} serial result")


def local():
    study("local workers", workers=WORKERS)


def cluster():
    from dask.distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=WORKERS // 2, dashboard_address=None) as own,
        Client(own) as client,
    ):
        study("a local Dask cluster", executor=client)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        for part in chosen_parts(__doc__.splitlines()[0], local, cluster):
            part()
