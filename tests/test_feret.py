"""Every link of the FERET study but the images: the real lists in each layout, and CSU's real output."""

import bz2
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import facesub
from facesub.datasets import DATASETS, writing
from facesub.datasets.decode import decode
from facesub.datasets.feret import NIST_LISTS
from facesub.preprocess import STEPS
from facesub.preprocess.loading import Loader
from tests.support import ROOT, config, decisions, error, rows, run

COUNTS = {"fafb": 1195, "fafc": 194, "dup1": 722, "dup2": 234}
CSU_STEPS = ["align", "mask", "equalize", "standardize"]
# CSU's name, and its value from ours. Its eigenvalues are those of the scatter matrix of n images.
CSU_METRICS = {
    "l1": ("CityBlock", lambda d, n: d),
    "l2": ("Euclidean", lambda d, n: d),
    "cosine": ("Covariance", lambda d, n: d),
    "mahalanobis_l1": ("MahL1", lambda d, n: d / np.sqrt(n - 1)),
    "mahalanobis_l2": ("MahL2", lambda d, n: d / np.sqrt(n - 1)),
    "mahalanobis_cosine": ("MahCosine", lambda d, n: d - 1),
}


def scraps(real, images):
    dataset = {
        "kind": "folder",
        "root": str(real(f"scraps/{images}")),
        "subject": r"^(\d+)",
        "eyes": str(real("scraps/eyes.txt")),
    }
    protocol = {"kind": "lists"} | {name: str(real(f"scraps/{name}.srt")) for name in ("training", "gallery", "probes")}
    return {"dataset": dataset, "protocol": protocol, "dimensions": 85, "metric": list(CSU_METRICS)}


@pytest.mark.parametrize("steps", [[], CSU_STEPS])
def test_all_six_distance_matrices_and_every_rank_equal_csus(real, cli, steps):
    finished = facesub.run(scraps(real, "csu-reference/normalized") | {"preprocess": steps}, "out", report=False)
    for outcome in finished.outcomes:
        name, converted = CSU_METRICS[outcome.cell.metric]
        expected = np.loadtxt(
            real(f"scraps/csu-reference/distances/{name}.csv"), delimiter=",", skiprows=1, usecols=range(1, 31)
        )
        cli("export", "out", "--format", "csu", "--only", f"metric={outcome.cell.metric}", "--out", name)
        found = np.array([np.loadtxt(path, usecols=1) for path in sorted(Path(name).iterdir())])
        np.testing.assert_allclose(converted(found, len(finished.splits[0].training)), expected, rtol=1e-5, atol=1e-6)
        assert np.array_equal(outcome.matches.rank, (expected <= np.diag(expected)[:, None]).sum(axis=1))


def test_normalisation_from_the_raw_photos_equals_csus(real):
    catalogue, steps = DATASETS.parse(scraps(real, "images")["dataset"]).open(), tuple(map(STEPS.parse, CSU_STEPS))
    images = Loader(catalogue, [steps]).load().images[steps]
    assert len(images) == 173
    for face, image in zip(catalogue.faces, images, strict=True):
        theirs = decode(real(f"scraps/csu-reference/normalized/{face.name[:-4]}.sfi").read_bytes(), "").pixels
        assert np.corrcoef(image.ravel(), theirs.ravel())[0, 1] >= 0.999


def test_runs_on_raw_and_normalised_photos_pair_by_name_only_on_request(real):
    raw = facesub.run(scraps(real, "images") | {"preprocess": CSU_STEPS})
    normalised = facesub.run(scraps(real, "csu-reference/normalized"))
    with pytest.raises(facesub.UserError, match="--by-name"):
        facesub.compare(raw, normalised)
    assert [c.probes.tolist() for c in facesub.compare(raw, normalised, by_name=True)] == [[30]] * 6


def picture(name, eyes):
    """A patch between the eyes that depends on the subject alone, so only right eyes give right answers."""
    patch = np.random.default_rng(int(name[:5])).integers(1, 256, (6, 6), np.uint8)
    a = complex(eyes[2] - eyes[0], eyes[3] - eyes[1]) / 6
    b = -complex(*eyes[:2]) / a
    matrix = ((1 / a).real, -(1 / a).imag, b.real, (1 / a).imag, (1 / a).real, b.imag)
    return Image.fromarray(patch).transform((256, 384), Image.Transform.AFFINE, matrix)


def encoded(image, form):
    image.save(buffer := io.BytesIO(), form)
    return buffer.getvalue()


def write(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data if isinstance(data, bytes) else data.encode())


@pytest.mark.parametrize("layout", ["nist", "csu"])
def test_the_real_names_lists_and_coordinates_run_in_each_layout(real, layout):
    lists = real("feret-lists")
    coordinates = {line.split()[0]: line.split()[1:5] for line in (lists / "coords.3368").read_text().splitlines()}
    for name, eyes in coordinates.items():
        image = picture(name, list(map(float, eyes)))
        if layout == "csu":
            write(f"root/{name}.pgm", encoded(image, "PPM"))
            continue
        data = f"root/dvd2/gray_feret_cd{1 + int(name[:5]) % 2}/data"
        image = image.convert("P") if int(name[:5]) % 3 else image
        image.save(buffer := io.BytesIO(), "TIFF", compression="packbits")
        write(f"{data}/images/{name}.tif.bz2", bz2.compress(buffer.getvalue(), 1))
        write(
            f"{data}/ground_truths/name_value/{name}.gnd",
            "id=x\nleft_eye_coords= {2} {3}\nright_eye_coords= {0} {1}\n".format(*eyes),
        )
    if layout == "csu":
        shutil.copytree(lists, "root/imagelists", copy_function=shutil.copyfile)
    else:
        write("root/dvd2/gray_feret_cd1/test/gallery.names", "00001fa010_930831\n")
        write("root/dvd1/data/images/00001/00001_930831_fa_a.ppm.bz2", "a colour image")
        for part, file in NIST_LISTS.items():
            names = (
                (lists / f"{'feret_gallery' if part == 'gallery' else part}.srt")
                .read_text()
                .replace(".sfi", "")
                .split()
            )
            write(f"root/dvd2/gray_feret_cd2/partitions/by_previously_reported/feret/{file}", "\n".join(names))
    study = {
        "dataset": {"kind": "feret", "root": "root"},
        "preprocess": {"kind": "align", "width": 6, "height": 6, "eyes": [-0.5, -0.5, 5.5, -0.5]},
        "protocol": {"kind": "feret"},
        "dimensions": 30,
    }
    finished = run(**study)
    assert {row["probe_set"]: (row["probes"], row["subjects"]) for row in finished.rates()} == {
        k: (n, 1196) for k, n in COUNTS.items()
    }
    assert min(row["rate"] for row in finished.rates()) > 0.98
    assert (len(finished.data.names), len(finished.splits[0].training)) == (
        3307,
        500,
    )  # 61 more are in CSU's training list alone
    if layout == "csu":
        study["protocol"]["training"] = "csu"
        assert "99 probes of 'dup1' occur in the training set" in error(**study)
        study["protocol"]["allow_overlap"] = True
        assert run(**study).overlap
        Path("root/00002fb010_930831.pgm").unlink()
        assert "lacks: 00002fb010_930831.sfi" in error(**study)
    shutil.rmtree("root")


SMALL = {
    "gallery": [f"{s:05}fa010_930101" for s in range(1, 13)],
    "fafb": [f"{s:05}fb010_930101" for s in range(1, 12)],
    "fafc": [f"{s:05}bk010_930101" for s in range(8, 13)],
    "dup1": [f"{s:05}f{t}010d_940101" for s in range(1, 7) for t in "ab"],
    "dup2": [f"{s:05}f{t}010d_940101" for s in range(1, 3) for t in "ab"],
}
SMALL_SETTINGS = ["dataset.standard_counts=false", "protocol.training=10", "dimensions=6"]


@pytest.fixture(scope="module")
def small_tree(tmp_path_factory):
    writing.write_feret(root := tmp_path_factory.mktemp("feret"), SMALL, 0)
    return root


def small_run(root, *settings, name="feret_table1"):
    return facesub.run(ROOT / f"configs/{name}.yaml", data=root, settings=[*SMALL_SETTINGS, *settings])


def test_the_stand_in_has_ferets_counts():
    lists = writing.stand_in_partitions()
    assert {name: (len(set(names)), len({n[:5] for n in names})) for name, names in lists.items()} == {
        "gallery": (1196, 1196),
        "fafb": (1195, 1195),
        "fafc": (194, 194),
        "dup1": (722, 243),
        "dup2": (234, 75),
    }
    assert set(lists["dup2"]) < set(lists["dup1"])
    assert len({name for names in lists.values() for name in names}) == 3307


def test_baeks_table_stands_beside_the_papers_with_the_right_tests(small_tree, cli):
    settings = [*SMALL_SETTINGS, 'published.rates={"method=pca,metric=l1": {fafb: 80.42, dup2: 22.22}}']
    result = cli(
        "run",
        ROOT / "configs/feret_table1.yaml",
        "--data",
        small_tree,
        "--no-report",
        *(f"--set={s}" for s in settings),
    )
    assert ["in", "Baek", "et", "al.", "80.42", "–", "–", "22.22"] in [
        line.split() for line in result.stdout.splitlines()
    ]
    assert "synthetic FERET" in result.stdout
    assert "Not FERET's standard partitions" in result.stderr
    deciding = {
        (row["probe_set"], row["test"]) for row in rows(Path("results/feret_table1/significance.csv")) if row["verdict"]
    }
    assert deciding == {
        ("fafb", "mcnemar_exact"),
        ("fafc", "mcnemar_exact"),
        ("dup1", "subject_t"),
        ("dup2", "subject_t"),
    }


def test_the_best_checkpoint_is_the_best_of_the_shorter_schedules_and_marked_everywhere(cli):
    def ica(sweeps, **more):
        method = {"kind": "ica", "solver": "schedule", "schedule": [[0.001, sweeps]], "checkpoint_every": 5, **more}
        return {"dataset": {"kind": "synthetic", "width": 20, "height": 24}, "method": method, "dimensions": 20}

    each = np.array([[row["correct"] for row in facesub.run(ica(sweeps)).rates()] for sweeps in (5, 10, 15)])
    best = facesub.run(ica(15, checkpoint="best_on_probes") | {"metric": ["l2", "l1"]}, "out")
    assert [row["correct"] for row in best.rates()[:6]] == each.max(axis=0).tolist() != each[-1].tolist()
    for name in ("rates.csv", "rates.md", "significance.csv", "significance.md", "report.html"):
        assert "chosen on the probes" in Path("out", name).read_text().lower()
    assert "chosen on the probes" in cli("export", "out").stdout


def test_color_feret_and_normalised_files_give_the_gray_result(small_tree):
    gray = small_run(small_tree, "protocol.probes=[fafb, dup1, dup2]")
    catalogue, steps = (
        DATASETS.parse({"kind": "feret", "root": small_tree, "standard_counts": False}).open(),
        tuple(map(STEPS.parse, CSU_STEPS)),
    )
    normalised = Loader(catalogue, [steps]).load().images[steps]

    def renamed(name):
        return f"{name[:5]}_{name[-6:]}_{name[5:7]}{'_d' * ('d_' in name)}"

    for face, eyes, image in zip(catalogue.faces, catalogue.eyes(catalogue.faces), normalised, strict=True):
        data, name = f"color/DVD{1 + int(face.subject) % 2}/data", f"{face.subject}/{renamed(face.name)}"
        write(
            f"{data}/images/{name}.ppm.bz2",
            bz2.compress(encoded(Image.fromarray(face.origin.read().pixels).convert("RGB"), "PPM")),
        )
        write(f"{data}/smaller/{name}.ppm.bz2", "not to be read")
        write(
            f"{data}/ground_truths/name_value/{name}.txt",
            "left_eye_coordinates={2:g} {3:g}\r\nright_eye_coordinates={0:g} {1:g}\r\n".format(*eyes.ravel()),
        )
        write(f"flat/{face.name}.sfi", b"CSU_SFI 130 150 1\n" + image.astype(">f4").tobytes())
    for part, file in {"gallery": "fa", "fafb": "fb", "dup1": "dup1", "dup2": "dup2"}.items():
        write(f"color/DVD1/doc/partitions/{file}.txt", "".join(f"{n[:5]} {renamed(n)}.ppm\n" for n in SMALL[part]))
    flat = small_run("flat", f"dataset.partitions={small_tree}", "protocol.probes=[fafb, dup1, dup2]")
    for other, note in ((small_run("color"), "Color FERET has its own partitions"), (flat, "already normalised")):
        assert [sorted(found["rank"]) for found in decisions(other)] == [
            sorted(found["rank"]) for found in decisions(gray)
        ]
        assert note in " ".join(other.notes)


def test_whatever_is_missing_is_named(small_tree, cli):
    text = cli("run", ROOT / "configs/feret_pca_l1.yaml", fails=True).stderr
    assert all(words in text for words in ("NIST", "--data", "feret-stand-in"))
    assert (
        "gallery has 12 images, not 1196"
        in cli("check", config(dataset={"kind": "feret", "root": str(small_tree)}), fails=True).stderr
    )
    with pytest.raises(facesub.UserError, match="feret_training"):
        small_run(small_tree, "protocol.training=csu", name="feret_csu_baseline")
    shutil.copytree(small_tree, "root")
    next(Path("root").rglob("00003fb010_930101.gnd")).write_text("id=00003\n")
    with pytest.raises(facesub.UserError, match="no eye coordinates for 1 image: 00003fb010_930101"):
        small_run("root")
    next(Path("root").rglob("probe_dup2*")).unlink()
    with pytest.raises(facesub.UserError, match="probe_dup2_at_least_18_months"):
        small_run("root")
