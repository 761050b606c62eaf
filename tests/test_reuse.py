"""A reused fit gives what a fresh one would, whatever an outside class does."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

import facesub
from facesub.methods.pca import Pca
from facesub.recognisers import RECIPES
from facesub.recognisers.pipeline import pipeline_of
from tests.support import BASE, config, decisions, in_process, run

OUTSIDE = """
import time
import numpy as np
from facesub.methods import Fit, Linear
from facesub.methods.pca import Pca

SCALE = 1
def scaled(x): return x * SCALE * 1

class Scaled:
    power = 1
    def __init__(self, n_components, folder=None, pause=0):
        self.n, self.folder, self.pause = n_components, folder, pause
    def fit(self, x, labels):
        time.sleep(self.pause)
        self.gain = np.load(f"{self.folder}/gain.npy") if self.folder else 1
    def transform(self, x): return scaled(x[:, 200 : 200 + self.n]) * self.power * self.gain

class Unseeded:
    def __init__(self, n_components): self.n = n_components
    def fit(self, x, labels): self.axes = np.random.default_rng().normal(size=(x.shape[1], self.n))
    def transform(self, x): return x @ self.axes

class Strip(Pca):
    kind = "strip"
    def fit(self, training, dimensions, rng):
        return Fit(Linear(training.x.mean(axis=0, dtype=float), np.eye(training.x.shape[1])[:, 30 : 30 + dimensions]))
"""


@pytest.fixture
def outside(monkeypatch):
    monkeypatch.setenv("FACESUB_CACHE", "cache")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("outside.py").write_text(OUTSIDE)
    monkeypatch.syspath_prepend(Path.cwd())
    yield importlib.import_module("outside")
    del sys.modules["outside"]


def custom(name, changes=(), **options):
    method = {"kind": "custom", "class": f"outside.{name}", "options": options}
    return facesub.run(BASE | {"method": method} | dict(changes), allow_import=True)


def test_features_of_two_fits_of_a_random_class_never_meet(outside):
    custom("Unseeded")
    finished = custom("Unseeded", {"perturb": {"kind": "gaussian_noise", "sigma": 1e-5}})
    np.testing.assert_allclose(finished.scores[2], finished.scores[0], rtol=0.01)


def test_a_variable_that_a_script_sets_is_part_of_the_key(outside):
    first = custom("Scaled").scores[0]
    assert custom("Scaled").provenance["fits"][0]["reused"]
    outside.SCALE = 2
    np.testing.assert_allclose(custom("Scaled").scores[0], 2 * first)
    outside.Scaled.power = 4
    np.testing.assert_allclose(custom("Scaled").scores[0], 8 * first)


def test_a_run_between_an_edit_and_its_reload_leaves_nothing_stale(outside):
    Path("outside.py").write_text(OUTSIDE.replace("SCALE * 1", "SCALE * 2.0"))
    first = custom("Scaled").scores[0]
    importlib.reload(outside)
    np.testing.assert_allclose(custom("Scaled").scores[0], 2 * first)


def test_a_folder_that_an_option_names_may_change(outside):
    Path("weights").mkdir()
    found = []
    for gain in (1, 2):
        np.save("weights/gain.npy", gain)
        found.append(custom("Scaled", folder="weights").scores[0])
    np.testing.assert_allclose(found[1], 2 * found[0])


def test_another_process_reuses_an_outside_fit(outside):
    study = config(method={"kind": "custom", "class": "outside.Scaled"})
    for expected in (False, True):
        said = in_process("run", study, "--no-report", "--allow-import", env={"PYTHONPATH": "."}).stderr
        assert ("Reusing 2 of 2" in said) == expected, said


def test_a_reused_fit_keeps_the_time_that_it_took(outside):
    custom("Scaled", pause=0.05)
    fit = custom("Scaled", {"metric": "l1"}, pause=0.05).provenance["fits"][0]
    assert (fit["reused"], fit["seconds"] >= 0.05) == (True, True)


def test_a_subclass_of_pca_sees_the_pixels(outside, monkeypatch):
    assert issubclass(outside.Strip, Pca)
    monkeypatch.setitem(RECIPES.kinds, "strip", pipeline_of(outside.Strip))
    plain = facesub.run(BASE | {"method": "strip"}, fresh=True)
    monkeypatch.setattr("facesub.experiment.scheduling.pays", lambda *sizes: True)
    assert decisions(facesub.run(BASE | {"method": "strip"}, fresh=True)) == decisions(plain)


@pytest.mark.parametrize("change", [{"metric": "cosine"}, {"dimensions": 3}])
def test_a_tuned_fusion_follows_the_runs_metric_and_dimensions(change):
    study = BASE | {"method": {"kind": "fusion", "of": ["pca", "lda"], "tune": {"of.0.drop_first": [0, 1]}}}
    facesub.run(study)
    assert decisions(facesub.run(study | change)) == decisions(facesub.run(study | change, fresh=True))


def test_leave_one_out_counts_its_folds_as_fits(cli):
    run(protocol="leave_one_out", seed=41)
    assert "Reusing 48 of 48 fits" in cli("run", config(protocol="leave_one_out", seed=41), "--no-report").stderr
