"""facesub's methods in scikit-learn, and other people's methods in facesub."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import facesub
from tests.support import BASE, ROOT, array_set, config, decisions, error, flat_faces, in_process, rows, run


@pytest.mark.parametrize("method", ["pca", "lda", "ica"])
def test_a_pipeline_scores_as_the_run(method):
    x, labels = flat_faces(12, 5)
    finished = run(dataset=array_set(x, labels), method=method)
    gallery, probes = finished.splits[0].gallery, finished.splits[0].probes["probes"]
    pipeline = make_pipeline(facesub.Subspace(method, 6), KNeighborsClassifier(1)).fit(
        x[gallery], labels[gallery].astype(str)
    )
    assert pipeline.score(x[probes], labels[probes].astype(str)) == finished.rates()[0]["rate"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["pixels", "pca", "lda", "ica", "nmf", "lpp", "kernel_pca", "kernel_lda"])
def test_it_passes_scikit_learns_checks(method):
    check_estimator(facesub.Subspace(method))


def test_it_can_be_searched():
    x, labels = flat_faces(8, 6)
    search = GridSearchCV(
        make_pipeline(facesub.Subspace("lda"), KNeighborsClassifier(1)), {"subspace__dimensions": [1, 7]}, cv=3
    )
    assert search.fit(x, labels).best_params_ == {"subspace__dimensions": 7}
    with pytest.raises(ValueError, match="8 subjects allow at most 7"):
        facesub.Subspace("lda", 9).fit(x, labels)


def test_scikit_learns_kernel_pca_joins_the_table():
    theirs = {"kind": "custom", "class": "sklearn.decomposition.KernelPCA", "options": {"kernel": "rbf", "gamma": 1e-7}}
    finished = facesub.run(BASE | {"method": [theirs, {"kind": "kernel_pca", "gamma": 1e-7}]}, allow_import=True)
    assert finished.rates()[0]["method"] == "KernelPCA"
    assert decisions(finished)[0]["rank"] == decisions(finished)[2]["rank"]
    with pytest.raises(facesub.UserError, match="failed with the arguments"):
        facesub.run(BASE | {"method": theirs | {"options": {"kernal": "rbf"}}}, allow_import=True)


SPY = {"kind": "custom", "class": "spy.Spy"}


@pytest.mark.parametrize(
    "method",
    [
        SPY,
        {"kind": "fusion", "of": ["pca", SPY]},
        {"kind": "discriminable", "of": SPY},
        {"kind": "discriminable", "of": "pca", "tune": {"of": [SPY]}},
    ],
)
def test_a_config_alone_imports_nothing(method, cli, monkeypatch):
    Path("spy.py").write_text("class Spy: ...")
    monkeypatch.syspath_prepend(Path.cwd())
    assert "--allow-import" in error(method=method)
    cli("check", config(method=method), fails=True)
    cli("check", config(method=method, metric="wrong"), fails=True)
    cli("fit", config(method=method), "-o", "model", fails=True)
    assert "spy" not in sys.modules


def test_the_manuals_example_methods_run_as_installed_entry_points():
    examples = re.findall(r"```python\n(# (\w+)\.py\n.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
    assert [name for _, name in examples] == ["sketch", "whitened"]
    for code, name in examples:
        assert len(code.splitlines()) < 30
        Path(f"{name}.py").write_text(code)
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text(
        "[facesub.methods]\nsketch = sketch:Sketch\nwhitened = whitened:Whitened\n"
    )
    study = config(
        method=["sketch", {"kind": "whitened", "power": 0.5}, {"kind": "pca", "metric": "mahalanobis_l2"}],
        dimensions=12,
    )
    result = in_process("run", study, "--no-report", env={"PYTHONPATH": "."})
    assert result.returncode == 0, result.stderr
    rates = np.reshape([float(row["rate"]) for row in rows(Path("results/study/rates.csv"))], (3, 2))
    assert rates[0].mean() > 0.3
    assert rates[1].tolist() == rates[2].tolist()
    assert (
        "--allow-import"
        in in_process("run", config(method={"kind": "sketch", "class": "os.system"}), env={"PYTHONPATH": "."}).stderr
    )
