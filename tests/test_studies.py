"""`vary`, `perturb`, default dimensions, and the scorers that studies need."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import facesub
from facesub.methods.pca import Pca
from tests.support import BASE, SMALL, array_set, decisions, error, flat_faces, run

NOISE = {"kind": "pixel_noise", "share": [0, 0.3, 0.9]}


@pytest.fixture
def fits(monkeypatch):
    """The PCA fits made so far, from an empty cache."""
    monkeypatch.setenv("FACESUB_CACHE", "cache")
    made, fit = [], Pca.fit
    monkeypatch.setattr(Pca, "fit", lambda self, *arguments: made.append(self) or fit(self, *arguments))
    return made


def test_vary_gives_a_method_for_each_combination_as_if_written_out():
    varied = run(method={"kind": "pca", "vary": {"drop_first": [0, 3], "preprocess": [[], ["equalize", "mirror"]]}})
    assert [row["method"] for row in varied.rates()][::2] == [
        "pca drop_first=0 preprocess=none",
        "pca drop_first=0 preprocess=equalize+mirror",
        "pca drop_first=3 preprocess=none",
        "pca drop_first=3 preprocess=equalize+mirror",
    ]
    assert [row["drop_first"] for row in varied.rates()][::2] == [0, 0, 3, 3]
    plain = run(method={"kind": "pca", "drop_first": 3, "preprocess": ["equalize", "mirror"]})
    assert decisions(varied)[-2:] == decisions(plain)
    assert facesub.run(varied.config).rates() == varied.rates()


@pytest.mark.parametrize("name", ["lbp.grid", "preprocess.lbp.grid", "preprocess.1.grid"])
def test_vary_reaches_the_options_of_steps(name):
    varied = run(method={"kind": "pca", "preprocess": ["equalize", "lbp"], "vary": {name: [2, 3]}})
    assert decisions(varied)[2:] == decisions(run(preprocess=["equalize", {"kind": "lbp", "grid": 3}]))


def test_vary_reaches_a_class_and_never_takes_the_name_of_a_column(monkeypatch):
    Path("scaled.py").write_text(
        "class Scaled:\n"
        "    def __init__(self, n_components, rate, start): self.cut = slice(start, start + rate)\n"
        "    def fit(self, x, labels): pass\n"
        "    def transform(self, x): return x[:, self.cut]\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    method = {"kind": "custom", "class": "scaled.Scaled", "options": {"start": 99}, "vary": {"rate": [2, 300]}}
    finished = facesub.run(BASE | {"method": method}, allow_import=True)
    assert [(row["dimensions"], row["option_rate"]) for row in finished.rates()][::2] == [(2, 2), (300, 300)]
    assert all(row["rate"] == row["correct"] / row["probes"] for row in finished.rates())
    assert finished.provenance["fits"][0]["converged"] is None


def test_one_fit_serves_every_classifier_and_every_level(fits):
    run(method={"kind": "pca", "vary": {"classifier": ["nearest", "class_mean", "sparse"]}}, perturb=NOISE)
    assert len(fits) == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("method:\n  kind: pca\n  vary:\n    drop_frist: [0]", "c.yaml:5: method.vary.drop_frist: unknown key"),
        ("method:\n  kind: pca\n  vary:\n    drop_first: [0, -1]", "c.yaml:5: method.vary.drop_first: expected"),
        ("method:\n  kind: pca\n  vary: {drop_first: 3}", "needs a list of values for 'drop_first'"),
        ("method: {kind: pca, vary: {metric: [l1]}}", "give it a list"),
        ("method: {kind: pca, vary: {ridge: [1, 2]}}", "'ridge' would do nothing"),
        ("method: {kind: fusion, of: [lda, {kind: pca, vary: {energy: [1]}}]}", "outermost"),
        ("perturb:\n  - kind: block\n    share: 30", "c.yaml:4: perturb.share: expected a value less"),
        ("perturb:\n  - blur", "c.yaml:3: perturb.sigma: the key 'sigma' is required"),
        ("perturb:\n  - {kind: eye_jitter, sigma: 0.1}", "c.yaml:3: perturb: 'eye_jitter' would do nothing"),
        ("perturb: [{kind: blur, sigma: 1}, {kind: blur, sigma: 1}]", "given twice"),
        ("metric: yang", "PCA has none"),
    ],
)
def test_a_mistake_is_reported_by_line(text, expected, cli):
    Path("c.yaml").write_text(f"dataset: {{kind: synthetic, subjects: 3}}\n{text}\n")
    assert expected in cli("check", "c.yaml", fails=True).stderr


def test_each_level_is_a_probe_set_and_only_probes_are_spoiled():
    finished = run(perturb=NOISE, protocol={"gallery_per_subject": 3, "repeats": 1, "impostors": 1})
    names = ["probes", "probes+pixel_noise=0", "probes+pixel_noise=0.3", "probes+pixel_noise=0.9"]
    assert [row["probe_set"] for row in finished.rates()] == names
    assert [row["level"] for row in finished.rates()] == [None, 0, 0.3, 0.9]
    clean, untouched, _, ruined = decisions(finished)
    assert clean == untouched == decisions(run(protocol={"gallery_per_subject": 3, "repeats": 1, "impostors": 1}))[0]
    assert clean["rank"].count(1) > 2 * ruined["rank"].count(1)


def test_every_method_sees_the_same_spoiled_pixels_which_follow_from_the_seed():
    study = {"protocol": {"kind": "first"}, "perturb": {"kind": "block", "share": 0.4}}
    twin = {"kind": "pixels", "label": "twin", "preprocess": {"kind": "crop", "width": 20, "height": 24}}
    found = decisions(run(**study, method=["pixels", twin]))
    assert found[1] == found[3] != found[0]
    other = decisions(run(**study, method="pixels", seed=1))
    assert other[0] == found[0]
    assert other[1] != found[1]


def test_ica_and_nmf_get_a_modest_default_and_all_keeps_its_meaning():
    method = ["pca", "lda", {"kind": "ica", "architecture": 2}, "nmf", {"kind": "ica", "dimensions": "all"}]
    finished = facesub.run(
        {"dataset": SMALL, "protocol": {"kind": "first", "gallery_per_subject": 4}, "method": method}
    )
    assert [row["dimensions"] for row in finished.rates()] == [31, 7, 14, 14, 31]


def test_ica_at_its_default_recognises_orl(orl):
    method = {"kind": "ica", "architecture": 2}
    assert facesub.run({"dataset": orl, "protocol": {"repeats": 1}, "method": method}).rates()[0]["rate"] > 0.88


def test_yangs_distance_is_the_sum_over_columns():
    x, labels = flat_faces()
    finished = run(dataset=array_set(x.reshape(-1, 24, 20), labels), method="2dpca", dimensions=[2, 4], metric="yang")
    split = finished.splits[0]
    centred = (x - x[split.training].mean(axis=0)).reshape(-1, 24, 20)
    axes = np.linalg.svd(centred[split.training].reshape(-1, 20), full_matrices=False)[2]
    columns = [cdist(centred[split.probes["probes"]] @ axis, centred[split.gallery] @ axis) for axis in axes]
    np.testing.assert_allclose(finished.scores[0], sum(columns[:2]), rtol=1e-5)
    np.testing.assert_allclose(finished.scores[2], sum(columns[:4]), rtol=1e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("iterations", "converged"), [(2, False), (5000, True)])
def test_a_custom_fit_is_recorded_as_it_went(iterations, converged):
    options = {"max_iter": iterations, "init": "random", "tol": 0.01}
    method = {"kind": "custom", "class": "sklearn.decomposition.NMF", "options": options}
    finished = facesub.run(BASE | {"method": method}, allow_import=True)
    assert finished.provenance["converged"] is converged
    assert ("unconverged" in finished.rates()[0]["notes"]) is not converged


ITERATIVE = """
import warnings
from helper import SCALE
class ConvergenceWarning(UserWarning): ...
class Iterative:
    def __init__(self, n_components): self.n_components = n_components
    def fit(self, x, labels):
        with open("fits.txt", "a") as file: file.write("+")
        self.components_, self.loss_curve_ = x[: self.n_components] - x.mean(axis=0), [9, 4, 3]
        warnings.warn("not yet", ConvergenceWarning)
    def transform(self, x): return x @ self.components_.T * SCALE
"""


@pytest.fixture
def iterative(monkeypatch):
    Path("iterative.py").write_text(ITERATIVE)
    Path("helper.py").write_text("SCALE = 1")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield BASE | {"method": {"kind": "custom", "class": "iterative.Iterative"}}
    for name in ("iterative", "helper"):
        sys.modules.pop(name, None)


def test_a_custom_method_gets_basis_images_its_curve_and_its_warning(iterative):
    finished = facesub.run(iterative, "out", allow_import=True)
    first = finished.provenance["fits"][0]
    assert (first["converged"], [list(point) for point in first["curve"]]) == (False, [[1, 9], [2, 4], [3, 3]])
    assert len(next(strip for strip in finished.strips if strip.figure == "basis").pictures) == 7


def test_only_what_is_new_is_fitted(fits):
    first = run()
    assert (decisions(run()), len(fits)) == (decisions(first), 2)
    more = run(method=["lda", "pca"], metric=["l1", "l2", "mahalanobis_cosine"])
    assert len(fits) == 2
    assert all(fit.get("reused", False) == (fit["method"] == "pca") for fit in more.provenance["fits"])
    study = BASE | {"method": ["lda", "pca"], "metric": ["l1", "l2", "mahalanobis_cosine"]}
    assert decisions(facesub.run(study, fresh=True)) == decisions(more)
    assert len(fits) == 4
    run(protocol={"gallery_per_subject": 3, "repeats": 3})
    assert len(fits) == 5


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"dataset": SMALL | {"lighting": 2}},
        {"preprocess": "equalize"},
        {"method": {"kind": "pca", "drop_first": 1}},
        {"method": {"kind": "pca", "label": "other"}},
        {"protocol": {"gallery_per_subject": [2, 3], "repeats": 2}},
        {"protocol": {"gallery_per_subject": 3, "repeats": 2, "impostors": 1}},
        {"dimensions": [5, 6, 7]},
        {"perturb": NOISE},
        {"keep_scores": "none"},
    ],
)
def test_a_reused_fit_is_never_stale(change):
    run()
    reused, afresh = (facesub.run(BASE | change, fresh=fresh) for fresh in (False, True))
    assert (reused.rates(), decisions(reused), len(reused.scores)) == (
        afresh.rates(),
        decisions(afresh),
        len(afresh.scores),
    )


def test_a_custom_fit_is_reused_until_its_source_changes(iterative):
    first = facesub.run(iterative, allow_import=True)
    facesub.run(iterative | {"metric": ["l1", "l2"]}, allow_import=True)
    assert Path("fits.txt").read_text() == "++"
    Path("helper.py").write_text("SCALE = 2.0")
    for name in ("iterative", "helper"):
        del sys.modules[name]
    np.testing.assert_allclose(facesub.run(iterative, allow_import=True).scores[0], 2 * first.scores[0], rtol=1e-6)


SCALER = {"kind": "custom", "class": "sklearn.preprocessing.MinMaxScaler", "dimensions": "all"}


@pytest.mark.parametrize(
    ("name", "values", "last"),
    [
        ("of.1.copy", [True, False], {"of": ["pca", SCALER | {"options": {"copy": False}}]}),
        ("metric", ["l2", "cosine"], {"metric": "cosine"}),
        ("dimensions", np.array([6, 3]), {"dimensions": 3}),
        ("of.0.drop_first", list(np.arange(2)), {"of": [{"kind": "pca", "drop_first": 1}, SCALER]}),
    ],
)
def test_vary_and_tune_reach_into_a_fusion_and_take_numpys_numbers(name, values, last):
    def fused(**options):
        return facesub.run(BASE | {"method": {"kind": "fusion", "of": ["pca", SCALER]} | options}, allow_import=True)

    expected = decisions(fused(**last))
    assert decisions(fused(vary={name: values}))[-2:] == expected
    tuned = fused(tune={name: values[-1:]})
    assert (decisions(tuned), tuned.provenance["fits"][0]["tuned"][0]["chosen"]) == (expected, {name: values[-1]})


def test_vary_reaches_the_steps_of_a_member_and_names_a_step_that_is_the_runs():
    member = {"kind": "lda", "preprocess": "tan_triggs"}
    varied = run(method={"kind": "fusion", "of": ["pca", member], "vary": {"of.1.tan_triggs.gamma": [0.5]}})
    member["preprocess"] = {"kind": "tan_triggs", "gamma": 0.5}
    assert decisions(varied) == decisions(run(method={"kind": "fusion", "of": ["pca", member]}))
    method = {"kind": "pca", "vary": {"tan_triggs.gamma": [0.5]}}
    assert "in the method's own 'preprocess'" in error(preprocess="tan_triggs", method=method)
    assert "at least 2" not in error(method={"kind": "fusion", "of": ["pca", "lda"], "vary": {"of.1.typo": [1]}})


def test_a_class_gets_its_tuples_and_an_array_is_refused():
    def scaled(span):
        return facesub.run(BASE | {"method": SCALER | {"options": {"feature_range": span}}}, allow_import=True)

    np.testing.assert_allclose(scaled((0, np.int64(2))).scores[0], 2 * scaled((0, 1)).scores[0], rtol=1e-6)
    with pytest.raises(facesub.UserError, match="not ndarray"):
        scaled(np.arange(2))


def test_varied_fusions_share_their_members_inner_fits(fits):
    fusion = {"kind": "fusion", "of": ["pca", "lda"], "weights": "auto"}
    run(method=fusion, seed=1)
    alone = len(fits)
    run(method=fusion | {"vary": {"rule": ["sum", "softmin"]}}, seed=2)
    assert len(fits) == 2 * alone
