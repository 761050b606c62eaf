import shlex
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import facesub
from benchmarks.snapshots import clutter, write_snapshots
from facesub.preprocess.photos import ALIGNMENT
from facesub.recognisers.likeness import Likeness
from tests.support import ROOT, array_set, config, faces, rows, write_folder


def fit(images, method="lda", **options):
    """A model of all of (subjects, shots, height, width), whose subjects are called 0, 1 and so on."""
    labels = np.repeat(np.arange(len(images)), images.shape[1])
    dataset = array_set(np.concatenate(images), labels)
    return facesub.fit({"dataset": dataset, "method": method, "metric": "cosine"}, everything=True, **options)


def mismatches(model, images):
    return [answer.mismatch for answer in model.identify(images)]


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


@pytest.mark.parametrize(("people", "turns", "named", "let_in"), [(30, [0], 0.95, 0.07), (3, [0, 9, 18], 0.9, 0.15)])
def test_the_best_recipe_names_known_faces_and_turns_strangers_away(orl_pixels, people, turns, named, let_in):
    """One rotation of 30 has too few probes to hold it to the 97% that benchmarks/models.py does."""
    best = yaml.safe_load((ROOT / "configs/best.yaml").read_text())["method"]
    hits, admitted = [], []
    for turn in turns:
        images = np.roll(orl_pixels.reshape(40, 10, 112, 92), turn, axis=0)
        model = fit(images[:people, :6], best)
        known = model.identify(np.concatenate(images[:people, 6:]))
        hits += [answer.subject == str(i // 4) for i, answer in enumerate(known)]
        admitted += [answer.subject is not None for answer in model.identify(np.concatenate(images[people:])[-100:])]
    assert np.mean(hits) >= named
    assert np.mean(admitted) <= let_in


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


@pytest.mark.parametrize(
    "method",
    [
        "pixels",
        "nmf",
        "bayesian",
        "kernel_lda",
        "lda",
        {"kind": "pca", "tune": {"drop_first": [0, 2]}},
        {"kind": "fusion", "of": ["pca", "lda"]},
    ],
    ids=str,
)
def test_every_kind_of_recogniser_keeps_its_word_with_three_people(orl_pixels, method):
    images = orl_pixels.reshape(40, 10, 112, 92)[..., ::4, ::4]
    model = fit(images[20:23, :7], method)
    known = model.identify(np.concatenate(images[20:23, 7:]))
    assert sum(answer.subject == str(i // 3) for i, answer in enumerate(known)) >= 7
    assert np.mean([answer.subject is not None for answer in model.identify(images[:20, 0])]) <= 0.15
    assert (model.forecast.known, model.forecast.strangers, model.forecast.people) == (21, 21, 3)
    noise = np.random.default_rng(0).integers(0, 256, (20, 28, 23), np.uint8)
    assert {answer.subject for answer in model.identify(noise)} == {None}


def clusters(people, shots, spread, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(people, 1, 64)) + spread * rng.normal(size=(people, shots, 64))


def fit_vectors(vectors, **options):
    np.savez("set.npz", features=np.concatenate(vectors), labels=np.repeat(np.arange(len(vectors)), vectors.shape[1]))
    study = {"dataset": {"kind": "features", "root": "set.npz"}, "method": "pixels", "metric": "cosine"}
    return facesub.fit(study, everything=True, **options)


@pytest.mark.parametrize(("people", "far"), [(15, 0.05), (60, 0.05), (60, 0.3), (250, 0.01)])
def test_the_forecast_comes_true_on_new_vectors(people, far):
    vectors = clusters(people + 1000, 12, 1.05)
    model = fit_vectors(vectors[:people, :8], false_accepts=far)
    said = model.forecast
    known = model.identify(np.concatenate(vectors[:people, 8:]))
    named = np.mean([answer.subject == str(i // 4) for i, answer in enumerate(known)])
    let_in = np.mean([answer.subject is not None for answer in model.identify(vectors[people:, 0])])
    assert named == pytest.approx(said.named / said.known, abs=0.12)
    assert far / 6 < let_in < far + 0.04
    assert f"{said.admitted:,} of {said.strangers:,}" in str(said)


@pytest.mark.parametrize(
    ("people", "shots", "spread", "reason"),
    [(2, 8, 0.3, "takes 3 people"), (30, 1, 0.3, "a second image"), (30, 4, 3, "look too alike")],
)
def test_no_threshold_is_set_where_none_is_sound(people, shots, spread, reason):
    vectors = clusters(people + 1, shots, spread)
    model = fit_vectors(vectors[:-1])
    assert model.threshold is None
    assert reason in str(model.forecast)
    assert ("identify --threshold" in str(model.forecast)) == (people > 2)
    assert model.identify(vectors[-1])[0].subject is not None


def test_an_only_pair_is_not_held_out_from_a_method_that_needs_it():
    dataset = array_set(faces()[[0, 0, 1, 2], [0, 1, 0, 0]], [0, 0, 1, 2])
    assert facesub.fit({"dataset": dataset, "method": "lda"}, everything=True).forecast.known == 0


def test_condensed_images_give_the_same_forecast(monkeypatch):
    method = {"kind": "lda", "preprocess": "mirror"}
    quick = fit(faces(8, 5), method).forecast
    monkeypatch.setattr(Likeness, "condensed", lambda _, samples: samples.images)
    assert asdict(quick) == pytest.approx(asdict(fit(faces(8, 5), method).forecast), abs=1e-5)


def test_a_stricter_rate_never_loosens_or_loses_the_threshold():
    thresholds = [fit_vectors(clusters(12, 5, 0.9), false_accepts=far).threshold for far in (0, 0.01, 0.05, 0.1, 0.9)]
    assert thresholds == sorted(thresholds)
    assert 0 < thresholds[0] < thresholds[-1]
    assert "expect up to about 1.6%" in str(fit_vectors(clusters(12, 5, 0.9), false_accepts=0).forecast)  # 1 in 61


def test_the_probes_have_no_say_in_a_model():
    images = faces(8, 6)
    spoiled = images.copy()
    spoiled[:, 4:] = images[::-1, 4:]
    found = []
    for pixels in (images, spoiled):
        dataset = array_set(np.concatenate(pixels), np.repeat(np.arange(8), 6))
        model = facesub.fit({"dataset": dataset, "protocol": {"kind": "first", "gallery_per_subject": 4}})
        found.append((model.forecast, mismatches(model, images[:, 5])))
    assert found[0] == found[1]


def test_copies_and_mirror_twins_do_not_count_as_known_faces():
    images = faces(6, 3)
    twinned = np.concatenate([images, images[:, :1, :, ::-1], images[:, 1:2]], axis=1)
    model = fit(twinned, {"kind": "pca", "preprocess": "mirror"})
    assert model.forecast.known == 6 * 2
    assert model.forecast.limit > 0.1


def test_people_who_only_train_stand_in_for_strangers():
    dataset = write_folder("faces", faces(8, 5))
    lists = {
        "training": [(s, i) for s in range(3, 9) for i in (1, 2, 3)],
        "gallery": [(s, i) for s in (1, 2) for i in (1, 2, 3, 4)],
        "probes": [(1, 5), (2, 5)],
    }
    for name, images in lists.items():
        Path(f"{name}.txt").write_text("".join(f"s{s}/{i}.png\n" for s, i in images))
    protocol = {"kind": "lists", "training": "training.txt", "gallery": "gallery.txt", "probes": {"p": "probes.txt"}}
    said = facesub.fit({"dataset": dataset, "protocol": protocol, "method": "lda"}).forecast
    assert said.known == 8
    assert said.people >= 3


@pytest.mark.parametrize(("black", "white"), [(0, 1), (0, 255), (-1, 1), (0, 4095)])
def test_a_file_is_brought_to_the_scale_of_the_gallery(black, white):
    images = faces(6, 5).copy()
    images[..., 0, :2] = 0, 255
    expected = mismatches(fit(images[:, :4]), images[:, 4])
    scaled = black + (white - black) * (images / 255)
    model = fit(scaled[:, :4])
    write_folder("new", images[:, 4:])
    for given in ("new", images[:, 4], scaled[:, 4]):
        assert mismatches(model, given) == pytest.approx(expected, abs=1e-3)
    if (black, white) in ((0, 1), (0, 255)):
        assert mismatches(model, images[:, 4] / 255) == pytest.approx(expected, abs=1e-3)
        assert mismatches(model, images[:, 4] * 1.0) == pytest.approx(expected, abs=1e-3)


def test_folders_and_archives_are_answered_in_order_and_a_faulty_file_is_named(cli):
    cli("fit", config(dataset=write_folder("faces")), "-o", "model", "--all")
    write_folder("new", faces()[:2, :2])
    Path("new/README.txt").write_text("Holiday")
    Image.new("L", (20, 24)).save("new/z.png")
    shutil.make_archive("new", "zip", "new")
    for place in ("new", "new.zip"):
        answers = facesub.load_model("model").identify(place, threshold=np.inf)
        names = [Path(answer.image).relative_to(place).as_posix() for answer in answers]
        assert names == ["s1/1.png", "s1/2.png", "s2/1.png", "s2/2.png", "z.png"]
        assert [answer.subject or answer.remark for answer in answers] == ["s1", "s1", "s2", "s2", "blank"]
    Path("new/s1/3.png").write_bytes(Path("new/s1/1.png").read_bytes()[:100])
    done = cli("identify", "model", "new", "--format=csv", "--top=1", fails=True)
    assert "3.png is damaged" in done.stderr
    assert "exclude" not in done.stderr
    assert len(rows(done.stdout)) == 5
    assert done.stdout.startswith("image,decision,known,rank,subject,distance,notes,")
    with pytest.raises(facesub.UserError, match=r"3\.png is damaged"):
        facesub.load_model("model").identify(["new"])
    Path("empty").mkdir()
    assert "holds no images" in cli("identify", "model", "empty", fails=True).stderr


def test_a_rejected_face_shows_its_best_match_and_a_senseless_threshold_is_refused(cli):
    cli("fit", config(dataset=write_folder("faces")), "-o", "model")
    write_folder("new", faces(7, 1)[6:])
    (answer,) = facesub.load_model("model").identify("new")
    line = cli("identify", "model", "new", "--threshold=0").stdout.splitlines()[2]
    assert line.split()[1:4] == ["unknown", answer.matches[0][0], f"{answer.mismatch:.3f}"]
    assert "unknown" not in cli("identify", "model", "new", "--threshold=inf").stdout
    assert "not nan" in cli("identify", "model", "new", "--threshold=nan", fails=True).stderr
    for threshold, text in ((np.nan, "not nan"), ("0.5", "must be a number"), (3000, "not a distance")):
        with pytest.raises(facesub.UserError, match=text):
            facesub.load_model("model").identify("new", threshold=threshold)


def test_a_model_of_vectors_says_what_it_takes(cli):
    vectors = clusters(5, 6, 0.3)
    fit_vectors(vectors[:, :5], out="model")
    np.save("new.npy", vectors[:, 5])
    found = rows(cli("identify", "model", "new.npy", "--format=csv", "--top=1").stdout)
    assert [(row["image"], row["subject"]) for row in found] == [(f"new.npy:{i + 1}", str(i)) for i in range(5)]
    Image.fromarray(faces()[0, 0]).save("face.png")
    np.save("short.npy", vectors[:, 5, :60])
    for name in ("face.png", "short.npy"):
        assert "takes vectors of 64 numbers" in cli("identify", "model", name, fails=True).stderr


def test_faces_are_found_as_they_were_in_the_gallery(cli, real, orl_pixels):
    pytest.importorskip("cv2")
    detector = real("models/face_detection_yunet_2023mar.onnx")
    write_snapshots(Path("photos"), orl_pixels.reshape(40, 10, 112, 92)[:3, :4], size=(448, 296))
    dataset = {"kind": "folder", "root": "photos", "eyes": "auto", "detector": str(detector)}
    cli("fit", config(dataset=dataset, preprocess=[ALIGNMENT]), "-o", "model", "--all")
    assert detector.name.encode() not in Path("model").read_bytes()
    clutter(np.random.default_rng(0), (448, 296)).save("photos/room.jpg")
    Path("photos/cut.jpg").write_bytes(Path("photos/p1/1.jpg").read_bytes()[:2000])
    flags = ["--detector", detector, "--format=csv", "--top=1"]
    done = cli("identify", "model", "photos", *flags, fails=True)
    assert "cut.jpg is damaged" in done.stderr
    *enrolled, room = rows(done.stdout)
    assert [row["decision"] for row in enrolled] == [f"p{1 + i // 4}" for i in range(12)]
    assert max(float(row["mismatch"]) for row in enrolled) < 1e-3  # so they were aligned just as the gallery was
    assert (room["decision"], room["known"]) == ("no face", "0")
    Path("eyes.txt").write_text("room.jpg 100 100 140 100\n")
    marked, found = rows(
        cli("identify", "model", "photos/room.jpg", "photos/p2/1.jpg", "--eyes=eyes.txt", *flags).stdout
    )
    assert (marked["remark"], bool(marked["subject"]), found["decision"]) == ("", True, "p2")


@pytest.mark.parametrize(
    ("changes", "lines"),
    [
        ({"metric": ["l1", "l2"], "dimensions": [3, 5]}, 1),
        (
            {"method": ["pixels", {"kind": "lda", "label": "Ann's own", "dimensions": [2, 4]}], "metric": ["l1", "l2"]},
            2,
        ),
        ({"method": {"kind": "pca", "vary": {"drop_first": [0, 2]}, "metric": ["l1", "l2"]}}, 2),
        ({"method": [{"kind": "fusion", "of": ["pca", "pixels"]}, {"kind": "pca", "tune": {"drop_first": [0, 1]}}]}, 2),
    ],
)
def test_a_config_of_several_cells_is_told_what_to_type(cli, changes, lines):
    study = config(**changes)
    suggested = cli("fit", study, "-o", "model", fails=True).stderr.splitlines()[1:]
    assert (
        len({cli("fit", study, "-o", "model", *shlex.split(line)).stdout.splitlines()[0] for line in suggested})
        == lines
    )
