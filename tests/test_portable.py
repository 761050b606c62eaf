"""A run's folder can be shared, moved and run again, and a rerun destroys nothing."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from scipy.io import savemat

import facesub
from tests.support import BASE, array_set, config, faces, flat_faces, write_folder


def everything_in(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


@pytest.fixture
def study():
    """A config whose lists name images by their full paths, with a coordinates file beside each image."""
    root = Path("j_doe/faces").absolute()
    dataset = write_folder(root)
    for image in root.rglob("*.png"):
        image.with_suffix(".eye").write_text("#LX LY RX RY\n13 10 6 10.5\n")
    for name, shots in (("gallery", (1, 2, 3)), ("probes", (4, 5))):
        Path(f"j_doe/{name}.txt").write_text("".join(f"{root}/s{s}/{i}.png\n" for s in range(1, 7) for i in shots))
    Image.fromarray(np.arange(64, dtype=np.uint8).reshape(8, 8)).save("j_doe/block.png")
    return BASE | {
        "dataset": dataset | {"eyes": str(root)},
        "preprocess": {"kind": "align", "width": 13, "height": 15},
        "protocol": {"kind": "lists", "gallery": "j_doe/gallery.txt", "probes": "j_doe/probes.txt"},
        "perturb": {"kind": "block", "share": 0.3, "picture": "j_doe/block.png"},
    }


def test_a_copied_folder_runs_again_with_the_images_alone(study, cli):
    finished = facesub.run(study, "j_doe/run", report=False)
    assert facesub.load_run("j_doe/run").config["dataset"]["root"] == finished.config["dataset"]["root"]
    assert b"j_doe" not in everything_in("j_doe/run")
    cli("run", "j_doe/run/config.yaml", "--no-report", "--out", "same")
    shutil.copytree("j_doe/run", "bob/run")
    shutil.copytree("j_doe/faces", "bob/images", ignore=shutil.ignore_patterns("*.eye"))
    shutil.rmtree("j_doe")
    assert "--data" in cli("run", "bob/run/config.yaml", fails=True).stderr
    again = cli("run", "bob/run/config.yaml", "--no-report", "--data", "bob/images", "--out", "again")
    assert "fingerprint" not in again.stderr
    assert len({Path(folder, "rates.csv").read_text() for folder in ("bob/run", "same", "again")}) == 1
    Image.fromarray(faces(7, 5)[6, 0]).save("bob/images/s2/4.png")
    other = cli("run", "bob/run/config.yaml", "--no-report", "--data", "bob/images", "--out", "other")
    assert finished.data.fingerprint in other.stderr
    assert "not the images" in Path("other/rates.md").read_text()


def test_split_files_travel_too(cli):
    numbers = np.arange(1, 31).reshape(6, 5)
    Path("splits").mkdir()
    for name, cut in (("1", 2), ("2", 3)):
        np.savez(f"splits/{name}.npz", trainIdx=numbers[:, :cut].ravel(), testIdx=numbers[:, cut:].ravel())
    study = config(dataset=array_set(*flat_faces()), protocol={"kind": "splits", "files": "splits"})
    cli("run", study, "--no-report", "--out", "first")
    shutil.rmtree("splits")
    cli("run", "first/config.yaml", "--no-report", "--out", "second")
    for name in ("rates.csv", "config.yaml"):
        assert Path("first", name).read_text() == Path("second", name).read_text()


def test_a_folder_to_share_names_no_folder_outside_the_project(study, monkeypatch):
    study["protocol"] |= {name: str(Path(study["protocol"][name]).absolute()) for name in ("gallery", "probes")}
    study["perturb"]["picture"] = str(Path("j_doe/block.png").absolute())
    Path("project").mkdir()
    monkeypatch.chdir("project")
    facesub.run(study | {"photos": False}, "shared")
    assert b"j_doe" not in everything_in("shared")
    assert b"PNG" not in everything_in("shared/inputs")
    assert yaml.safe_load(Path("shared/config.yaml").read_text())["dataset"]["root"] == "faces"


def test_data_in_the_home_folder_is_found_without_the_users_name(study, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(Path("j_doe").absolute()))
    first = facesub.run(study, "out", report=False)
    assert b"j_doe" not in everything_in("out")
    assert facesub.run("out/config.yaml").rates() == first.rates()


def test_no_photos_says_where_the_earlier_photos_are(cli):
    study = config(dataset=write_folder("faces"))
    cli("run", study)
    assert "results/study.1 still holds photos" in cli("run", study, "--no-photos").stderr


def add_a_key(folder):
    record = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | {"notes": ["mine"]}, indent=1) + "\n")


def link_in_place_of_a_file(folder):
    (folder / "rates.md").rename("elsewhere.md")
    (folder / "rates.md").symlink_to(Path("elsewhere.md").absolute())


EDITS = {
    "run.json": add_a_key,
    "link to a folder": lambda folder: (folder / "data").symlink_to(Path.cwd(), target_is_directory=True),
    "link in place of a file": link_in_place_of_a_file,
    "empty folder": lambda folder: (folder / "to do").mkdir(),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_identical_rerun_keeps_whatever_was_changed(edit, cli):
    cli("run", config(), "--no-report")
    EDITS[edit](Path("results/study"))
    assert "kept as results/study.1" in cli("run", config(), "--no-report").stderr


def test_a_classs_paths_and_text_are_stored_fit_to_share(monkeypatch):
    Path("lazy.py").write_text(
        "class Lazy:\n"
        "    def __init__(self, **options): ...\n"
        "    def fit(self, x, labels): ...\n"
        "    def transform(self, x): return x"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    paths = [str(Path("j_doe", name, "weights.npy").absolute()) for name in "ab"]
    lazy = {"kind": "custom", "class": "lazy.Lazy", "options": {"tag": "1e-3"}}
    method = [lazy | {"vary": {"file": paths}}, lazy | {"label": "tuned", "tune": {"file": paths}}]
    first = facesub.run(BASE | {"method": method, "photos": False}, "shared", report=False, allow_import=True)
    assert [row["method"] for row in first.rates()][::2] == [
        "Lazy file=a/weights.npy",
        "Lazy file=b/weights.npy",
        "tuned",
    ]
    assert b"j_doe" not in everything_in("shared")
    assert facesub.run("shared/config.yaml", allow_import=True).config["method"][0]["options"]["tag"] == "1e-3"


def test_labels_and_splits_travel_without_the_images_in_their_file():
    images, labels = flat_faces()
    rows = np.arange(1, 31).reshape(6, 5)
    savemat("all.mat", {"fea": images, "gnd": labels, "trainIdx": rows[:, :2], "testIdx": rows[:, 2:]})
    np.savez("labelled.npz", images=images, labels=labels)
    dataset = {"kind": "array", "root": "all.mat", "labels": "labelled.npz"}
    study = BASE | {"dataset": dataset, "protocol": {"kind": "splits", "files": "all.mat"}, "photos": False}
    first = facesub.run(study, "shared", report=False)
    assert 0 < len(everything_in("shared/inputs")) < images.size / 4
    assert facesub.run("shared/config.yaml").rates() == first.rates()


@pytest.mark.parametrize("names", ["names.txt", "names.npy"])
def test_names_from_another_machine_lose_their_folders(names):
    features, labels = flat_faces()
    paths = [f"/home/j_doe/my faces/s{label}/{row}.png" for row, label in enumerate(labels)]
    Path("names.txt").write_text("\n".join(paths))
    np.save("names.npy", paths)
    np.savez("set.npz", features=features, labels=labels)
    first = facesub.run(
        BASE | {"dataset": {"kind": "features", "root": "set.npz", "names": names}}, "out", report=False
    )
    assert b"j_doe" not in everything_in("out").replace(b"\0", b"")
    again = facesub.run("out/config.yaml")
    assert (again.data.names, again.rates()) == (first.data.names, first.rates())
