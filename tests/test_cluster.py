"""Runs on a Dask cluster of this machine's own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import facesub
from tests.support import BASE, decisions

DOOMED = """
import os, pathlib, time
from sklearn.decomposition import PCA
class Doomed(PCA):
    def fit(self, x, labels):
        mark = pathlib.Path(__file__).with_name("doom")
        if mark.exists():
            mark.unlink()
            time.sleep(1)  # Dask drops the copies of data that no task needs
            os._exit(1)
        return super().fit(x)
"""


@pytest.fixture
def address(monkeypatch):
    distributed = pytest.importorskip("distributed")
    Path("doomed.py").write_text(DOOMED)
    monkeypatch.syspath_prepend(Path.cwd())
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__INTERVAL": "100ms",
    }
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    roles = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "1"]] * 2]
    nodes = []
    try:
        for number, role in enumerate(roles):
            Path(f"node{number}").mkdir()
            arguments = [sys.executable, "-m", "dask", *role, *local, "--scheduler-file", "../scheduler.json"]
            nodes.append(subprocess.Popen(arguments, cwd=f"node{number}", env=env, stderr=subprocess.DEVNULL))
        with distributed.Client(scheduler_file="scheduler.json", timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
            found = client.scheduler.address
        yield found
    finally:
        for node in nodes:
            node.kill()
            node.wait()


def test_the_same_results_even_if_the_worker_with_the_last_fit_dies(address):
    tuned = {"kind": "discriminable", "of": "pca", "tune": {"dimensions": [2, 4]}}
    method = ["pixels", "ica", "nmf", {"kind": "fusion", "of": ["lda", tuned]}]
    study = BASE | {"method": method, "perturb": {"kind": "blur", "sigma": 1}}
    assert decisions(facesub.run(study, scheduler=address, fresh=True)) == decisions(facesub.run(study, fresh=True))

    study = BASE | {"method": {"kind": "custom", "class": "doomed.Doomed"}, "protocol": "first"}
    expected = facesub.run(study, allow_import=True, fresh=True)
    Path("doom").touch()
    assert facesub.run(study, scheduler=address, allow_import=True, fresh=True).rates() == expected.rates()
    assert not Path("doom").exists()
