"""The fusion options that the shipped recipes use, and the recipes and studies themselves."""

import numpy as np
import pytest
import yaml
from PIL import Image

import facesub
from facesub.recognisers.fusion import combined, standardised
from tests.support import BASE, ROOT, array_set, decisions, error, faces, run, write_folder

MEMBERS = [{"kind": "pca", "metric": "l1"}, {"kind": "pixels", "metric": "cosine"}]
FOR_ONE = {"kind": "fusion", "of": MEMBERS, "rule": "softmin", "weights": [1, 3]}
FOR_MORE = {"kind": "fusion", "of": ["pca", "lda"], "weights": "auto"}


def shipped(name):
    return yaml.safe_load((ROOT / f"configs/{name}.yaml").read_text("utf-8"))


def rates(finished):
    return {row["probe_set"]: 100 * row["rate"] for row in finished.rates()}


def test_softmin_worked_by_hand():
    members = [np.array([[0.0, -np.log(9)]]), np.array([[0.0, 0.0]]), np.array([[-900.0, 900.0]])]
    assert np.allclose(combined(members, np.array([0.5, 0.5, 0]), "softmin"), [[0, -np.log(5)]])
    assert np.allclose(combined(members, np.array([0, 0, 1]), "softmin"), members[2])


def test_softmin_follows_the_member_that_singles_out_a_subject():
    rng = np.random.default_rng(0)
    members = rng.normal(size=(5, 200, 40))
    members[rng.integers(0, 5, 200), np.arange(200), 0] = -8  # for each probe one member knows the answer
    each = [standardised(member) for member in members]
    right = {rule: np.mean(combined(each, np.ones(5) / 5, rule).argmin(axis=1) == 0) for rule in ("sum", "softmin")}
    assert right["sum"] < 0.7 < 0.98 < right["softmin"]


def test_a_softmin_fusion_scores_alike_in_a_run_and_in_a_stored_model():
    images = faces().reshape(30, 24, 20)
    study = BASE | {
        "dataset": array_set(images, np.repeat(np.arange(6), 5)),
        "protocol": {"kind": "first", "gallery_per_subject": 1},
        "dimensions": 4,
    }
    finished = facesub.run(study | {"method": [*MEMBERS, FOR_ONE]})
    first, second, fused = (finished.scores[i] for i in range(3))
    assert np.allclose(
        fused, -np.log(np.exp(-standardised(first)) / 4 + 3 * np.exp(-standardised(second)) / 4), atol=1e-5
    )
    facesub.fit(study | {"method": FOR_ONE}, "one.model")
    (found,) = facesub.load_model("one.model").identify([images[1]], top=6)
    assert np.allclose([distance for _, distance in found.matches], np.sort(fused[0]), atol=1e-5)


@pytest.mark.parametrize(("gallery", "used"), [(1, FOR_ONE), (2, FOR_MORE)])
def test_one_image_takes_over_for_one_image_only(gallery, used):
    study = {"protocol": {"gallery_per_subject": gallery, "repeats": 2}, "preprocess": "equalize"}
    assert decisions(run(method=FOR_MORE | {"one_image": FOR_ONE}, **study)) == decisions(run(method=used, **study))


def test_one_image_is_a_fusion_that_can_be_fitted():
    assert "must be a fusion" in error(method=FOR_MORE | {"one_image": "pca"})
    assert "one image per subject" in error(
        method=FOR_ONE | {"one_image": FOR_MORE}, protocol={"gallery_per_subject": 1}
    )


@pytest.mark.parametrize("recipe", ["best", "robust"])
@pytest.mark.parametrize("gallery", [1, 2])
def test_a_recipe_takes_images_of_any_size(recipe, gallery):
    folder = write_folder("faces", faces(4, 3, 40, 48))
    Image.open("faces/s1/1.png").resize((30, 36)).save("faces/s1/1.png")
    protocol = {"kind": "first", "gallery_per_subject": gallery}
    assert rates(facesub.run(shipped(recipe) | {"dataset": folder, "protocol": protocol}))["probes"] >= 75


def test_the_robust_recipe_sees_through_noise_and_blocks(orl):
    study = {
        "dataset": orl | {"subjects": [f"s{i}" for i in range(1, 21)]},
        "protocol": {"kind": "first", "gallery_per_subject": 5},
        "perturb": [{"kind": "block", "share": 0.4}, {"kind": "pixel_noise", "share": 0.5}],
    }
    found = rates(facesub.run(shipped("robust") | study))
    assert len(found) == 3
    assert min(found.values()) >= 90


def test_the_best_recipe_copes_with_one_image_under_any_light(real):
    dataset = {"kind": "array", "root": str(real("cai/YaleB_32x32.mat")), "subjects": list(range(1, 13))}
    study = shipped("best") | {"dataset": dataset, "protocol": {"gallery_per_subject": 1, "repeats": 4}}
    without = facesub.run(study | {"method": study["method"] | {"one_image": None}})
    errors = [1 - np.mean([row["rate"] for row in found.rates()]) for found in (facesub.run(study), without)]
    assert errors[0] < 0.6 * errors[1]


def test_the_studies_lights_are_the_subsets_by_their_angle():
    def subset(light):
        angle = np.degrees(np.arccos(np.cos(np.radians([int(light[1:5]), int(light[6:])])).prod()))
        return 1 + np.searchsorted([12, 25, 51, 77], round(angle))

    lighting, occlusion = (shipped(name)["protocol"] for name in ("yaleb_lighting", "yaleb_occlusion"))
    lights = [selection["light"] for selection in (lighting["gallery"], *lighting["probes"].values())]
    assert [set(map(subset, listed)) for listed in lights] == [{1}, {2}, {3}, {4}, {5}]
    assert [len(set(listed)) for listed in lights] == [7, 12, 12, 14, 19]
    assert occlusion["gallery"]["light"] == lights[0] + lights[1]
    assert occlusion["probes"]["subset3"]["light"] == lights[2]
