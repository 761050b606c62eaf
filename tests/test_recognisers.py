"""Fusion and tuning take any recipes, and a config's options reach them whole."""

import multiprocessing
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

import facesub
from facesub.datasets import DATASETS
from facesub.preprocess import STEPS
from facesub.protocols import PROTOCOLS
from facesub.recognisers import RECIPES
from tests.support import BASE, decisions, error, faces, run, write_folder

TUNED_PCA = {"kind": "pca", "tune": {"drop_first": [12, 0]}}
KERNEL = {"kind": "custom", "class": "sklearn.decomposition.KernelPCA", "options": {"kernel": "rbf"}}


def fusion(*members, **options):
    return {"kind": "fusion", "of": list(members), **options}


def chosen(finished):
    return [fit["tuned"][0]["chosen"] for fit in finished.provenance["fits"]]


def test_a_fusion_of_a_tuned_method_is_the_fusion_of_its_choice():
    tuned, plain = (run(method=fusion(member, "lda", weights="auto")) for member in (TUNED_PCA, "pca"))
    assert decisions(tuned) == decisions(plain)


@pytest.mark.parametrize(
    ("tune", "winner"),
    [
        ({"weights": [[1, 0], [0, 1]]}, fusion({"kind": "pca", "drop_first": 12}, "lda", weights=[0, 1])),
        ({"of.lda.dimensions": [1, 6]}, fusion({"kind": "pca", "drop_first": 12}, "lda")),
    ],
)
def test_a_tuned_fusion_is_the_fusion_that_it_chose(tune, winner):
    tuned = fusion({"kind": "pca", "drop_first": 12}, "lda", tune=tune)
    finished = run(method=tuned)
    assert decisions(finished) == decisions(run(method=winner))
    assert decisions(facesub.run(finished.config)) == decisions(finished)


def test_a_fusion_may_hold_a_fusion_and_be_stored():
    config = BASE | {"method": fusion(fusion("pca", "pixels"), "lda", weights=[1, 0])}
    assert decisions(facesub.run(config))[0]["rank"] == decisions(run(method=fusion("pca", "pixels")))[0]["rank"]
    facesub.fit(config, "model")
    assert len(facesub.load_model("model").identify([faces()[0, 0]])[0].matches) == 3


@pytest.mark.parametrize("tune", [{"gamma": [1, 1e-7]}, {"options": [{"gamma": 1}, {"gamma": 1e-7}]}])
def test_tuning_a_custom_class_keeps_its_other_arguments(tune):
    tuned = facesub.run(BASE | {"method": KERNEL | {"tune": tune}}, allow_import=True)
    plain = facesub.run(BASE | {"method": KERNEL | {"options": {"kernel": "rbf", "gamma": 1e-7}}}, allow_import=True)
    assert decisions(tuned) == decisions(plain)
    assert decisions(facesub.run(tuned.config, allow_import=True)) == decisions(plain)


def test_each_tuned_solver_has_its_own_defaults_also_when_spelled_out():
    recipe = RECIPES.parse({"kind": "nmf", "tune": {"solver": ["newton", "multiplicative"]}})
    alone = [RECIPES.parse({"kind": "nmf", "solver": solver}).method for solver in ("newton", "multiplicative")]
    assert alone[0].max_iterations != alone[1].max_iterations
    for found in (recipe, RECIPES.parse(recipe.spelled_out())):
        assert [member.method.spelled_out() for member in found.members] == [m.spelled_out() for m in alone]


@pytest.mark.parametrize(("architectures", "label"), [([2], "ica2"), ([1, 2], "ica")])
def test_a_tuned_method_is_labelled_by_its_candidates(architectures, label):
    assert RECIPES.parse({"kind": "ica", "tune": {"architecture": architectures}}).name == label


def test_folds_may_tune_to_different_classifiers(orl):
    finished = run(
        dataset=orl,
        preprocess={"kind": "resize", "width": 23, "height": 28},
        protocol={"kind": "leave_one_out", "subjects": 12},
        method={"kind": "pca", "tune": {"classifier": ["nearest", "class_mean"]}},
        dimensions=8,
    )
    assert {choice["classifier"] for choice in chosen(finished)} == {"nearest", "class_mean"}
    assert np.array_equal(
        finished.scores[0].argmin(axis=1) == np.arange(120) // 10, finished.hits(finished.outcomes[0])
    )


def test_a_typo_in_a_nested_method_is_one_problem():
    text = error(method=fusion("pca", {"kind": "lda", "shrinkge": 0.1}))
    assert "Did you mean 'shrinkage'" in text
    assert "problems" not in text


def test_a_model_knows_its_own_normalised_gallery_after_a_step_of_the_method():
    def save(path, image):
        path.write_bytes(b"CSU_SFI 130 150 1\n" + image.astype(">f4").tobytes())

    dataset = write_folder("faces", faces(4, 3, 130, 150), "s{s}/{i}.sfi", save)
    steps = ["align", "mask", "equalize", "standardize"]
    method = {"kind": "pca", "preprocess": "equalize"}
    model = facesub.fit({"dataset": dataset, "preprocess": steps, "method": method}, everything=True)
    (answer,) = model.identify(["faces/s2/1.sfi"])
    assert (answer.subject, answer.matches[0][1]) == ("s2", pytest.approx(0, abs=1e-4))


def test_a_forked_process_runs_too():
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("needs fork")
    code = (
        "import multiprocessing, time; from facesub.core import parallel\n"
        "def work(): return len(parallel.each(time.sleep, [0.01] * 8))\n"
        "parallel.CORES = 2; work(); time.sleep(0.1)\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool: print(pool.apply_async(work).get(20))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "8\n"


@pytest.mark.parametrize(
    ("method", "option"),
    [
        ({"kind": "pca", "ridge": 0.1}, "ridge"),
        ({"kind": "pca", "tune": {"ridge": [0.1, 1]}}, "ridge"),
        ({"kind": "bayesian", "metric": "l1"}, "metric"),
        ({"kind": "pca", "classifier": "collaborative", "metric": "l1"}, "metric"),
        ({"kind": "pixels", "dimensions": 5}, "dimensions"),
        ({"kind": "pca", "penalty": 0.1}, "penalty"),
        ({"kind": "ica", "block": 10}, "block"),
        ({"kind": "ica", "solver": "schedule", "tolerance": 0.1}, "tolerance"),
        ({"kind": "nmf", "solver": "multiplicative", "tolerance": 0.1}, "tolerance"),
        ({"kind": "kernel_lda", "degree": 3}, "degree"),
        ({"kind": "lpp", "graph": "subjects", "neighbours": 3}, "neighbours"),
        (fusion("pca", "lda", classifier="class_mean"), "classifier"),
        (fusion("pca", {"kind": "lda", "ridge": 1}), "ridge"),
    ],
)
def test_an_option_that_does_nothing_is_refused(method, option):
    assert f"'{option}' would do nothing" in error(method=method)


def test_an_option_that_matters_to_one_candidate_is_accepted():
    method = {"kind": "pca", "ridge": 0.1, "metric": "l1", "tune": {"classifier": ["nearest", "collaborative"]}}
    finished = run(method=method)
    assert (finished.config["method"][0]["ridge"], finished.outcomes[0].cell.metric) == (0.1, "chosen")


def _declared_bounds():
    for registry in (DATASETS, STEPS, PROTOCOLS, RECIPES):
        for kind in registry.kinds.values():
            for name, field in kind.model_fields.items():
                for rule in field.metadata:
                    if getattr(rule, "le", None) is not None:
                        yield kind, name, rule.le + 1
                    if getattr(rule, "ge", None) is not None:
                        yield kind, name, rule.ge - 1


def test_every_declared_bound_holds():
    cases = list(_declared_bounds())
    assert {(kind.kind, name, value) for kind, name, value in cases} >= {("kfold", "folds", 1), ("gabor", "scales", 11)}
    for kind, name, value in cases:
        with pytest.raises(ValidationError) as caught:
            kind.model_validate({name: value})
        assert name in [detail["loc"][0] for detail in caught.value.errors()]
