"""`facesub init`, then `facesub run`, is the whole job."""

from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
import yaml
from PIL import Image

import facesub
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
