"""What the first release stored for every method gives the same answers today. Never regenerate these files."""

import json
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import facesub
from facesub.core.formats import Storable
from facesub.recognisers.fusion import Fused
from facesub.recognisers.model_file import save_model
from tests.support import rows

FIXTURES = Path(__file__).parent / "fixtures/format1/every_method"
ANSWERS = json.loads((FIXTURES / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_gives_the_same_answers_also_when_saved_again(name):
    model = facesub.load_model(FIXTURES / f"{name}.model")
    save_model(model, Path("again"))
    for opened in (model, facesub.load_model("again")):
        found = [
            [answer.subject, *answer.matches[0]] for answer in opened.identify(list(np.load(FIXTURES / "probes.npy")))
        ]
        assert found == [[*names, pytest.approx(distance, rel=1e-3, abs=1e-5)] for *names, distance in ANSWERS[name]]


def test_the_run_opens_with_its_caveats_and_its_config_gives_the_same_rates():
    expected = rows(FIXTURES / "run/rates.csv")
    assert any("chosen on the probes" in row["notes"] for row in expected)
    for run in (facesub.load_run(FIXTURES / "run"), facesub.run(FIXTURES / "run/config.yaml")):
        assert [{key: str(value) for key, value in row.items()} for row in run.rates()] == expected


def test_equal_models_give_the_same_file_whichever_arrays_they_share():
    model = facesub.load_model(FIXTURES / "pca.model")
    member = model.recogniser
    for name, twin in (("shared", member), ("copied", deepcopy(member))):
        save_model(replace(model, recogniser=Fused((member, twin), np.ones(2))), Path(name))
    assert Path("shared").read_bytes() == Path("copied").read_bytes()


def test_the_names_in_model_files_never_change():
    ours = {name for name, kind in Storable.kinds.items() if name != kind.__name__}
    projections = {"identity", "kernel_map", "linear", "parts", "quadratic", "row_axes", "selection"}
    assert ours >= projections | {"model", "projected", "fused", "nearest", "collaborative", "own_distance"}
    assert ours >= {"likeness", "directions", "whitening", "forecast", "intake"}


def test_a_threshold_stays_a_distance(cli):
    model, probes = facesub.load_model(FIXTURES / "pca.model"), np.load(FIXTURES / "probes.npy")
    distances = np.array([distance for *_, distance in ANSWERS["pca"]])
    limit = np.sort(distances)[:2].mean()
    answers = model.identify(probes, threshold=limit)
    assert [answer.subject is not None for answer in answers] == (distances <= limit).tolist()
    assert answers[0].mismatch is None
    Image.fromarray(probes[0]).save("face.tif")
    assert (
        f"A distance above {model.threshold:g} is unknown" in cli("identify", FIXTURES / "pca.model", "face.tif").stdout
    )
