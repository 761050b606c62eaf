"""`facesub init`, then `facesub run`, is the whole job."""

from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
import yaml
from PIL import Image

import facesub
from facesub.datasets import DATASETS
from facesub.datasets.guessing import guess_dataset
from facesub.experiment.starter import _seen_from
from tests.support import faces, write_folder

IMAGES = faces(4, 5)


def written(cli, *arguments):
    Path("experiment.yaml").unlink(missing_ok=True)
    cli("init", *arguments)
    return yaml.safe_load(Path("experiment.yaml").read_text("utf-8"))


def probes():
    return {row["probe_set"]: row["probes"] for row in facesub.run("experiment.yaml", settings=["method=pca"]).rates()}


@pytest.mark.parametrize("name", ["s{s}/{i}.png", "s{s}_{i}.png"])
def test_train_val_and_test_folders_are_the_split(cli, name):
    for part, shots in (("Training", IMAGES[:3, :2]), ("valid", IMAGES[:3, 2:3]), ("test_set", IMAGES[:, 3:])):
        write_folder("faces", shots, f"{part}/{name}")
    assert written(cli, "faces")["protocol"]["unenrolled"] == "impostors"
    assert probes() == {"test": 6, "val": 3}
    assert written(cli, "faces", "--gallery", 1)["protocol"]["kind"] == "random"


def test_a_lists_column_is_the_split_too(cli):
    write_folder("faces", IMAGES)
    usage = ["Train", "Train", "Train", "PublicTest", "PrivateTest"]
    rows = [f"faces/s{s}/{i}.png,{s},{usage[i - 1]}" for s in range(1, 5) for i in range(1, 6)]
    Path("list.csv").write_text("\n".join(["file,label,Usage", *rows]))
    written(cli, "list.csv")
    assert probes() == {"test": 8}


def test_ambient_frames_and_a_stray_photo_are_left_out(cli):
    write_folder("faces", IMAGES)
    for s in range(1, 5):
        Image.fromarray(IMAGES[s - 1, 0, ::-1] // 20).save(f"faces/s{s}/yaleB0{s}_P00_Ambient.pgm")
    write_folder("faces", IMAGES[:1, :1, ::-1], "visitor/1.png")
    assert written(cli, "faces")["protocol"]["gallery_per_subject"] == 3
    assert probes() == {"probes": 8}


def test_flags(cli):
    write_folder("faces", IMAGES, "shot{i}-of-{s}.png")
    flags = ["--subject", r"of-(\d)", "--gallery", 2, "--repeats", 3, "--method", "pca,nmf", "--exclude", "shot5*"]
    config = written(cli, "faces", *flags, "--detect")
    assert config["dataset"] == {
        "kind": "folder",
        "root": "faces",
        "subject": r"of-(\d)",
        "exclude": ["shot5*"],
        "eyes": "auto",
    }
    assert config["protocol"] == {"kind": "random", "gallery_per_subject": 2, "repeats": 3}
    assert (config["method"], config["preprocess"][0]["kind"]) == (["pca", "nmf"], "align")
    for wrong, expected in ((["--method", "pcaa"], "Did you mean 'pca'"), (["--gallery", 5], "no probes remain")):
        assert expected in cli("init", "faces", "--subject", r"of-(\d)", *wrong, "-o", "b.yaml", fails=True).stderr
        assert not Path("b.yaml").exists()


def test_embeddings_of_a_square_length_are_features(cli):
    np.savez("x.npz", x=np.random.default_rng(0).normal(size=(20, 256)), y=np.repeat(np.arange(4), 5))
    config = written(cli, "x.npz")
    assert (config["dataset"]["kind"], config["method"]) == ("features", ["pixels", "pca", "lda"])
    assert probes() == {"probes": 8}


def test_snapshots_are_aligned_and_recognised(cli, real, orl_pixels, monkeypatch):
    pytest.importorskip("cv2")
    from benchmarks.snapshots import write_snapshots

    monkeypatch.setenv("FACESUB_DATA", str(real("models/face_detection_yunet_2023mar.onnx").parents[1]))
    write_snapshots(Path("snaps"), orl_pixels.reshape(40, 10, 112, 92)[:6, :4], size=(448, 296))
    assert "eyes" not in written(cli, "snaps", "--no-detect")["dataset"]
    assert written(cli, "snaps", "--repeats", 2)["dataset"]["eyes"] == "auto"
    assert np.mean([row["rate"] for row in facesub.run("experiment.yaml").rates() if row["method"] == "fused"]) > 0.9


def test_images_on_another_drive_keep_their_full_path():
    assert _seen_from(PureWindowsPath("C:/study"), PureWindowsPath("D:/faces")) == "D:/faces"


PEOPLE = ["Ann_Lee", "Ann_Wu", "Bob_Lee", "Bob_Wu"]


@pytest.mark.parametrize(
    "path",
    [
        "{s:03}_0{half}_01_051_0{i}.png",
        "S{s:03}_00{half}_0000001{i}.png",
        "{sex[0]}-{pair:03}-{i:02}.bmp",
        "{initials}.AN{i}.{n}.tiff",
        "{name}_2020010{half}_12000{i}.jpg",
        "{first}_{mood}_{i}.png",
        "{name} ({i}).png",
        "1{first}/face/1{first}{i:03}.pgm",
        "{sex}/{first}/{first}.{i}.jpg",
        "{first}/session{half}/{i}.png",
        "{sex}/{first}_{i}.png",
        "{half}0x{half}0/s{s}_{i}.png",
        "{part}/{first}_{i}.png",
        "test{s}/{i}.png",
    ],
)
def test_the_subjects_are_found_in_the_paths_of_public_sets(path):
    truth = {}
    for n in range(16):
        s, i = divmod(n, 4)
        words = {
            "half": i // 2 + 1,
            "pair": s // 2,
            "sex": ["male", "female"][s % 2],
            "initials": ["KA", "KL", "NA", "NM"][s],
            "name": PEOPLE[s],
            "first": ["ann", "bob", "nan", "val"][s],
            "mood": ["happy", "sad"][i // 2],
            "part": ["val", "test"][i // 2],
        }
        name = path.format(n=n, s=s, i=i, **words)
        Path("faces", name).parent.mkdir(parents=True, exist_ok=True)
        Path("faces", name).touch()
        truth[name] = s
    found = DATASETS.parse(guess_dataset(Path("faces"))).open().faces
    assert len({face.subject for face in found}) == len({(face.subject, truth[face.name]) for face in found}) == 4


@pytest.mark.parametrize("path", ["IMG_2020010{s}_12000{i}.png", "p{s}_train/{i}.png", "image_{s}{i}.png"])
def test_dates_and_shot_numbers_are_not_people(cli, path):
    write_folder("faces", IMAGES, path)
    write_folder("faces", IMAGES, path.replace("train", "test"))
    assert "--subject" in cli("init", "faces", fails=True).stderr


def test_labels_in_a_file_of_their_own(cli):
    np.save("faces.npy", IMAGES.reshape(20, 24, 20))
    np.save("target.npy", np.repeat(np.arange(4), 5))
    assert written(cli, "faces.npy", "--labels", "target.npy")["dataset"]["labels"] == "target.npy"
    assert probes() == {"probes": 8}
