from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import facesub
from tests.support import SMALL, array_set, config, faces, rows, write_folder


def test_identify_decides_as_the_experiment_through_alignment(cli):
    cli("data", "synthetic", "faces", "--set", "subjects=12", "--set", "images_per_subject=5")
    dataset = {"kind": "folder", "root": "faces", "eyes": "faces/eyes.txt"}
    study = config(
        dataset=dataset, preprocess=[{"kind": "align", "width": 26, "height": 30}, "mask", "equalize"], dimensions=4
    )
    cli("run", study, "--no-report")
    assert "36 of the 60 images" in cli("fit", study, "-o", "model").stdout
    expected = rows(cli("export", "results/study", "--split=0").stdout)
    images = [f"faces/{row['probe']}" for row in expected]
    assert "--eyes" in cli("identify", "model", *images, fails=True).stderr
    found = rows(cli("identify", "model", *images, "--eyes=faces/eyes.txt", "--format=csv", "--top=1").stdout)
    assert [row["subject"] for row in found] == [row["predicted"] for row in expected]
    assert {row["correct"] for row in expected} == {"0", "1"}
    assert "synthetic" in cli("identify", "model", images[0], "--eyes=faces/eyes.txt").stdout


def test_the_threshold_turns_most_strangers_away_and_few_friends():
    images = faces(50, 6)
    dataset = array_set(images[:30, :5].reshape(-1, 24, 20), np.repeat(np.arange(30), 5))
    model = facesub.fit({"dataset": dataset, "method": "lda", "metric": "cosine"}, everything=True)
    strangers = model.identify(list(images[30:].reshape(-1, 24, 20)))
    friends = model.identify(list(images[:30, 5]))
    assert np.mean([answer.subject is not None for answer in strangers]) < 0.15
    assert np.mean([answer.subject == str(i) for i, answer in enumerate(friends)]) > 0.6
    assert model.identify([np.zeros((24, 20))], threshold=np.inf)[0].subject is None


def test_mistakes_are_named_and_no_file_is_lost(cli):
    study = config(dataset=write_folder("faces"))
    assert "make 2 cells" in cli("fit", study, "-o", "model", "--set", "metric=[l1, l2]", fails=True).stderr
    assert "left alone" in cli("fit", study, "-o", study, fails=True).stderr
    cli("fit", study, "-o", "model")
    first = Path("model").read_bytes()
    assert "kept" not in cli("fit", study, "-o", "model").stderr
    assert "kept as model.1" in cli("fit", study, "-o", "model", "--all").stderr
    assert Path("model.1").read_bytes() == first
    Image.fromarray(faces()[0, 0].T).save("turned.png")
    text = cli("identify", "model", "turned.png", "absent.png", fails=True).stderr
    assert "is 24×20 after preprocessing, but the model needs 20×24" in text
    assert "cannot read absent.png" in text
    Path("model").write_bytes(first[:5000] + b"x" + first[5001:])
    with pytest.raises(facesub.UserError, match="damaged"):
        facesub.load_model("model")


def test_two_subjects_give_a_model_without_a_threshold():
    assert facesub.fit({"dataset": SMALL | {"subjects": 2}}).threshold is None
