"""From ordinary photos to aligned faces, and the warning that a backdrop gives people away."""

import csv
import os
import shutil
import stat
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from benchmarks.snapshots import clutter, paste, write_snapshots
from facesub import UserError
from facesub.datasets import DATASETS, finding
from facesub.datasets.array import Row
from facesub.datasets.detector import Detector
from facesub.datasets.files import on_disk
from facesub.experiment.backdrop import backdrop_note
from facesub.preprocess import STEPS
from facesub.preprocess.base import Frame, run_steps
from facesub.preprocess.loading import Loader
from facesub.preprocess.photos import ALIGNMENT, looks_uncropped
from facesub.protocols import PROTOCOLS
from tests.support import ROOT, config, decisions, error, faces, run, write_folder

FIRST_TWO = {"kind": "first", "gallery_per_subject": 2}


@pytest.fixture(autouse=True)
def _no_download(monkeypatch):
    """An address with no scheme is refused before any connection is made."""
    monkeypatch.setattr(finding, "URL", "nowhere")


@pytest.fixture(scope="module")
def detector(real):
    return real(f"models/{finding.MODEL}")


@pytest.fixture(scope="module")
def people(orl_pixels):
    return orl_pixels.reshape(40, 10, 112, 92)


@pytest.fixture(scope="module")
def album(tmp_path_factory, people, detector):
    """Four people's snapshots, with a gallery image and a probe that show nobody, and a probe that shows two."""
    root, rng = tmp_path_factory.mktemp("album"), np.random.default_rng(1)
    write_snapshots(root, people[:4, :4], size=(448, 296))
    for name in ("p1/0, nobody.jpg", "p2/9.jpg"):
        clutter(rng, (448, 296)).save(root / name)
    photo = clutter(rng, (448, 296))
    paste(photo, people[9, 0], (110, 150), 135, 0)
    paste(photo, people[2, 5], (330, 150), 170, 0)
    photo.save(root / "p3/two.jpg")
    return {"kind": "folder", "root": str(root), "eyes": "auto", "detector": str(detector)}


def find(path, detector):
    (found,) = finding.find_faces([on_disk(str(path), str(path))], detector)
    return found


def test_a_dozen_peoples_snapshots_are_recognised_from_two_each(people, detector):
    write_snapshots(Path("photos"), people[:12, :6], size=(448, 296))
    recipe = {"method": yaml.safe_load((ROOT / "configs/best.yaml").read_text())["method"], "dimensions": None}
    dataset = {"kind": "folder", "root": "photos", "eyes": "auto", "detector": str(detector)}
    (row,) = run(**recipe, dataset=dataset, preprocess=ALIGNMENT, protocol=FIRST_TWO).rates()
    assert row["probes"] == 48
    assert row["correct"] >= 46


def test_the_eyes_found_in_tight_crops_are_near_those_that_csu_marked(real, detector):
    dataset = {"kind": "folder", "root": str(real("scraps/images")), "subject": r"^(\d+)"}
    catalogue = DATASETS.parse(dataset | {"eyes": str(real("scraps/eyes.txt"))}).open()
    chosen = catalogue.faces[::5]
    marked, found = np.array(catalogue.eyes(chosen)), finding.find_eyes([face.origin for face in chosen], detector)
    errors = np.linalg.norm(found - marked, axis=2).mean(axis=1) / np.linalg.norm(marked[:, 1] - marked[:, 0], axis=1)
    assert np.median(errors) < 0.08
    assert errors.max() < 0.25


@pytest.mark.parametrize(
    ("size", "height", "degrees", "orientation"),
    [((320, 240), 100, 30, 1), ((2400, 1600), 900, -10, 6), ((2403, 1601), 900, 0, 8), ((4000, 3000), 170, 8, 1)],
)
def test_eyes_follow_a_face_at_any_size_and_turn(people, detector, size, height, degrees, orientation):
    (in_crop,) = finding.find_eyes([Row(people[4, 0] / 255)], detector)
    photo = clutter(np.random.default_rng(0), size).convert("L")
    expected = paste(photo, people[4, 0], (0.6 * size[0], 0.45 * size[1]), height, degrees)(in_crop @ (1, 1j))
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo.rotate({1: 0, 6: 90, 8: -90}[orientation], expand=True).save("photo.jpg", exif=exif, quality=90)
    found = find("photo.jpg", detector)
    assert np.abs(found.eyes @ (1, 1j) - expected).max() < 0.08 * abs(expected[1] - expected[0])
    assert not found.doubt


@pytest.mark.parametrize(("other", "doubt"), [(100, ""), (230, "close call")])
def test_the_dominant_face_is_taken(people, detector, other, doubt):
    photo = clutter(np.random.default_rng(0), (896, 592))
    paste(photo, people[0, 0], (450, 300), other, 0)
    paste(photo, people[0, 0], (760, 300), 260, 0)
    photo.save("photo.png")
    found = find("photo.png", detector)
    assert found.eyes[0, 0] > 650
    assert found.doubt == doubt


def test_an_image_with_no_face_is_a_counted_miss_and_is_named(album):
    finished = run(dataset=album, preprocess=ALIGNMENT, protocol=FIRST_TWO, method="pixels", dimensions=None)
    (outcome,), notes = finished.outcomes, " ".join(finished.notes)
    probes = [finished.data.names[i] for i in finished.probes(outcome)]
    assert len(probes) == 19 - 8
    assert not finished.hits(outcome)[probes.index("p2/9.jpg")]
    assert "No face is found in 2 images: p1/0, nobody.jpg, p2/9.jpg." in notes
    assert "close call in 1 image" in notes
    assert "p3/two.jpg" in notes
    assert "does nothing" in " ".join(run(dataset=album, protocol=FIRST_TWO).notes)


def test_results_are_cached_by_content(album, detector, monkeypatch):
    monkeypatch.setenv("FACESUB_CACHE", "cache")
    looks, look = [], Detector.faces
    monkeypatch.setattr(Detector, "faces", lambda *arguments: looks.append(1) or look(*arguments))
    first = find(shutil.copy(f"{album['root']}/p1/1.jpg", "a.jpg"), detector)
    assert np.array_equal(find(shutil.copy("a.jpg", "b.jpg"), detector).eyes, first.eyes)
    assert len(looks) == 1
    assert not np.allclose(find(shutil.copy(f"{album['root']}/p1/2.jpg", "a.jpg"), detector).eyes, first.eyes)
    find("b.jpg", detector)
    assert len(looks) == 2


def test_data_eyes_writes_a_file_that_gives_what_auto_gives_and_can_be_corrected(album, cli):
    said = cli("data", "eyes", album["root"], "--detector", album["detector"])
    assert "17 of 19" in said.stdout
    assert "No face (2): p1/0, nobody.jpg, p2/9.jpg" in said.stdout
    assert "WARN" not in said.stderr
    rows = csv.DictReader(line for line in Path("eyes.csv").read_text().splitlines() if not line.startswith("#"))
    assert {row["file"]: row["remark"] for row in rows if row["remark"]} == {"p3/two.jpg": "close call"}
    red = np.asarray(Image.open("eyes.png"), int) @ (1, -1, 0) > 100
    assert red[:200, :128].any()
    assert not red[200:].any()

    study = {"preprocess": ALIGNMENT, "protocol": FIRST_TWO}
    assert decisions(run(dataset=album | {"eyes": "eyes.csv"}, **study)) == decisions(run(dataset=album, **study))
    Path("short.csv").write_text(Path("eyes.csv").read_text().replace("# p2/9.jpg", "# p2/8.jpg"))
    assert "no eye coordinates for 1 image: p2/9.jpg" in error(dataset=album | {"eyes": "short.csv"}, **study)
    Path("eyes.csv").write_text(Path("eyes.csv").read_text().replace("\n# ", "\n").replace(",,,,,", ",9,9,50,9,"))
    assert run(dataset=album | {"eyes": "eyes.csv"}, **study).rates()[0]["probes"] == 11
    assert "already exists" in cli("data", "eyes", config(dataset=album), fails=True).stderr


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the folder `served` on the loopback interface, with an empty data folder to download into."""
    Path("served").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as found:
        threading.Thread(target=found.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(finding, "URL", f"http://127.0.0.1:{found.server_port}/model")
        monkeypatch.setenv("FACESUB_DATA", "data")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        found.shutdown()


def test_the_detector_is_downloaded_once_checked_and_readable_like_any_file(server, detector, people):
    origins, kept = [Row(people[0, 0])], Path("data/models", finding.MODEL)
    Path("served/model").write_bytes(detector.read_bytes()[:-1])
    with pytest.raises(UserError, match="its checksum is wrong"):
        finding.find_eyes(origins)
    assert os.listdir(kept.parent) == []  # noqa: PTH208
    Path("served/model").write_bytes(detector.read_bytes())
    assert finding.find_eyes(origins)[0].shape == (2, 2)
    assert stat.S_IMODE(kept.stat().st_mode) == stat.S_IMODE(Path("served/model").stat().st_mode)
    Path("served/model").unlink()
    assert finding.find_eyes(origins)[0].shape == (2, 2)
    kept.write_bytes(b"<html>")
    with pytest.raises(UserError, match="not the published face detector"):
        finding.find_eyes(origins)


def test_what_stops_the_detector_is_named(album, monkeypatch):
    study = {"preprocess": ALIGNMENT, "protocol": FIRST_TWO}
    Path("other.onnx").write_bytes(b"not a network")
    assert "other.onnx is not a YuNet face detector" in error(dataset=album | {"detector": "other.onnx"}, **study)
    assert "absent.onnx is not a file" in error(dataset=album | {"detector": "absent.onnx"}, **study)
    noise = write_folder("noise", np.random.default_rng(0).integers(0, 256, (2, 3, 24, 20), np.uint8))
    assert "no face is found in any of the 6 images" in error(dataset=album | noise, **study)
    Path("noise/s2/3.png").write_bytes(b"")
    assert "3.png is empty" in error(dataset=album | noise, **study)
    monkeypatch.setitem(sys.modules, "cv2", None)
    monkeypatch.delitem(sys.modules, "facesub.datasets.detector")
    assert "pip install 'facesub[detect]'" in error(dataset=album, **study)


def test_photos_are_told_from_crops_with_and_without_the_detector(album, detector, people, orl):
    enlarged = np.repeat(np.repeat(people[:4, :4], 2, axis=2), 2, axis=3)
    crops = [orl, write_folder("enlarged", enlarged), {"kind": "synthetic", "width": 400, "height": 300}]
    for given in (detector, None):
        assert looks_uncropped(DATASETS.parse(album).open(), given)
        assert not any(looks_uncropped(DATASETS.parse(dataset).open(), given) for dataset in crops)


def test_a_found_face_shrinks_without_aliasing_or_shifting_and_csus_still_samples():
    y, x = np.indices((1500, 1400), np.float32)
    eyes, align = np.array([[500.5, 600], [880, 660.25]]), STEPS.parse(ALIGNMENT)
    stripes = 255 * (x % 2)
    assert run_steps([align], Frame(stripes, eyes, detected=True)).std() < 3
    assert run_steps([align], Frame(stripes, eyes)).std() > 50
    assert run_steps([STEPS.parse(ALIGNMENT | {"antialias": True})], Frame(stripes, eyes)).std() < 3
    for ramp, at_eyes in ((x, eyes[:, 0]), (y, eyes[:, 1])):
        (aligned,) = run_steps([align], Frame(ramp, eyes, detected=True))
        np.testing.assert_allclose(aligned[24, [17, 46]], at_eyes, atol=0.1)
    (at_edge,) = run_steps([align], Frame(np.ones((700, 900), np.float32), eyes, detected=True))
    assert (at_edge[5, 20], at_edge[-1, -1]) == pytest.approx((1, 0))


def note_on(dataset, steps, protocol=FIRST_TWO):
    catalogue = DATASETS.parse(dataset).open()
    loaded = Loader(catalogue, [tuple(map(STEPS.parse, steps))]).load()
    return backdrop_note(loaded, catalogue.labels, PROTOCOLS.parse(protocol).design(catalogue, [], 0).splits)


def test_a_backdrop_counts_only_where_the_methods_see_it():
    def before(walls):
        images = np.broadcast_to(walls[..., None, None], (6, 5, 80, 80)).astype(np.uint8)
        images[..., 12:68, 17:63] = faces(6, 5, 46, 56)
        return images

    Path("eyes").write_text("".join(f"s{s}/{i} 33 35 46 35\n" for s in range(1, 7) for i in range(1, 6)))
    own = write_folder("own", before(np.arange(0, 240, 40)[:, None] + np.arange(5))) | {"eyes": "eyes"}
    assert "identify 100% of 18 probes, where chance is 16.7%" in note_on(own, [])
    assert "identify 100% of 30 probes" in note_on(own, ["mirror", "gabor", "unit_length"], "leave_one_out")
    assert note_on(own, [{"kind": "align", "width": 60, "height": 60, "eyes": [25, 26, 35, 26]}])
    for cut in (ALIGNMENT, {"kind": "crop", "width": 46, "height": 56}, {"kind": "mask", "radii": [25, 50]}):
        assert note_on(own, [cut]) is None
    varied = write_folder("varied", before(np.random.default_rng(0).integers(0, 256, (6, 5))))
    assert note_on(varied, [], "leave_one_out") is None


def test_orls_corners_identify_people_and_yale_bs_do_not(orl, real):
    protocol = {"kind": "first", "gallery_per_subject": 5}
    assert "of 200 probes, where chance is 2.5%" in note_on(orl, [], protocol)
    assert note_on({"kind": "array", "root": str(real("cai/YaleB_32x32.mat"))}, [], protocol) is None
