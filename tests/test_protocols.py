from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat, savemat
from sklearn.decomposition import PCA
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import facesub
from facesub.datasets.base import Catalogue, Face
from facesub.datasets.lists import ListReader
from facesub.protocols import PROTOCOLS
from facesub.scorers.metrics import METRICS
from tests.support import BASE, ROOT, array_set, decisions, error, faces, flat_faces, run, write_folder

GENERATED = [{"gallery_per_subject": [1, 2]}, {"kind": "first"}, {"kind": "kfold", "folds": 3}, {"impostors": 1}]


def design(protocol, counts, copies=(), seed=0):
    catalogue = Catalogue("t", tuple(Face(f"{s}/{i}", str(s), None) for s, n in enumerate(counts) for i in range(n)))
    return PROTOCOLS.parse(protocol).design(catalogue, copies, seed), catalogue.labels


@given(st.sampled_from(GENERATED), st.lists(st.integers(4, 9), min_size=3, max_size=6), st.integers(0, 99), st.data())
def test_generated_splits_never_leak(protocol, counts, seed, data):
    identities = [str(i) for i in range(sum(counts))]
    first, second = data.draw(st.permutations(range(sum(counts))))[:2]
    identities[first] = identities[second]
    found, labels = design(protocol, counts, [[first, second]], seed)
    assert "Left out" in found.notes[0]
    for split in found.splits:
        known = {identities[i] for i in (*split.training, *split.gallery)}
        assert not known & {identities[i] for i in split.queries("probes")}
        assert set(labels[split.probes["probes"]]) <= set(labels[split.gallery])
        assert not set(labels[split.impostors]) & set(labels[split.training])
        assert len(split.gallery) + len(split.queries("probes")) == sum(counts) - 1 - (labels[first] != labels[second])


def test_first_takes_the_first_images_of_the_first_subjects():
    (split,) = design({"kind": "first", "gallery_per_subject": 2, "subjects": 2}, [3, 4, 5])[0].splits
    assert (split.gallery.tolist(), split.probes["probes"].tolist()) == ([0, 1, 3, 4], [2, 5, 6])


def test_random_splits_differ_by_repeat_and_seed_and_are_nested_in_a_sweep():
    protocol = {"gallery_per_subject": [2, 4], "repeats": 2}
    small, other, large, _ = (set(split.gallery) for split in design(protocol, [9] * 5)[0].splits)
    assert small < large
    assert small != other
    assert small != set(design(protocol, [9] * 5, seed=1)[0].splits[0].gallery)


def test_kfold_probes_each_image_once_but_keeps_an_only_image_enrolled():
    splits = design({"kind": "kfold", "folds": 3}, [4, 1, 2, 5])[0].splits
    assert sorted(np.concatenate([split.probes["probes"] for split in splits])) == [i for i in range(12) if i != 4]


def test_leave_one_out_equals_scikit_learns():
    x, labels = flat_faces(8, 3)
    finished = run(dataset=array_set(x, labels), protocol="leave_one_out", dimensions=5)
    pipeline = make_pipeline(PCA(5, svd_solver="full"), KNeighborsClassifier(1))
    expected = cross_val_predict(pipeline, x, labels, cv=LeaveOneOut()) == labels
    assert finished.hits(finished.outcomes[0]).tolist() == expected.tolist() != [True] * 24
    assert np.array_equal(np.isinf(finished.scores[0]), np.eye(24))


def lists(**files):
    for name, text in files.items():
        Path(name).write_text(text.replace(" ", "\n"))
    return {"kind": "lists", **{name: name for name in files}}


def test_overlap_in_lists_is_refused_unless_allowed_and_then_said(cli):
    images = faces().copy()
    images[1, 2] = images[1, 0]
    study = {"dataset": write_folder("faces", images), "dimensions": 2}
    protocol = lists(gallery="s1/1 s2/1 s3/1", training="s1/1 s1/2 s4/1 s5/1", probes="s1/2 s2/3 s3/2")
    text = error(**study, protocol=protocol)
    assert "size or compression) in the gallery: s2/3.png" in text
    assert "in the training set: s1/2.png" in text
    facesub.run(BASE | study | {"protocol": protocol | {"allow_overlap": True}, "metric": ["l1", "l2"]}, "out")
    for name in ("rates.csv", "rates.md", "significance.csv", "significance.md", "report.html", "figures/cmc.csv"):
        assert "overlap" in Path("out", name).read_text().lower()
    assert "overlap" in cli("compare", "out").stdout


def test_a_probe_whose_subject_is_not_enrolled_is_refused():
    text = error(dataset=write_folder("faces"), protocol=lists(gallery="s1/1 s2/1", probes="s1/2 s3/2"), dimensions=1)
    assert "not in the gallery: s3/2.png" in text
    assert "'impostors'" in text


def test_published_splits_keep_their_identical_images_and_say_so():
    x, labels = flat_faces()
    x[3] = x[0]
    numbers = np.arange(1, 31).reshape(6, 5)
    savemat("1.mat", {"trainIdx": numbers[:, :2].ravel(), "testIdx": numbers[:, 2:].ravel()})
    finished = run(dataset=array_set(x, labels), protocol={"kind": "splits", "files": "1.mat"})
    assert finished.rates()[0]["probes"] == 18
    assert "kept as they are" in finished.notes[0]
    savemat("1.mat", {"trainIdx": [1, 6], "testIdx": [2, 7]})
    assert "another data set" in error(dataset=array_set(x, labels), protocol={"kind": "splits", "files": "1.mat"})
    savemat("1.mat", {"trainIdx": [0, 1], "testIdx": [2, 3]})
    assert "from 1 to 30" in error(dataset=array_set(x, labels), protocol={"kind": "splits", "files": "1.mat"})


def test_cais_splits_give_scikit_learns_rates(real):
    dataset, folder = real("cai/Yale_32x32.mat"), real("cai/Yale_8Train")
    finished = run(
        dataset={"kind": "array", "root": dataset}, protocol={"kind": "splits", "files": folder}, method="pixels"
    )
    x, labels = loadmat(dataset)["fea"].astype(float), loadmat(dataset)["gnd"].ravel()
    assert len(finished.outcomes) == 5
    for row in finished.rates():
        train, test = (loadmat(folder / f"{row['split'] + 1}.mat")[key].ravel() - 1 for key in ("trainIdx", "testIdx"))
        assert row["rate"] == pytest.approx(
            KNeighborsClassifier(1).fit(x[train], labels[train]).score(x[test], labels[test])
        )


@pytest.mark.parametrize("steps", [[], ["mask", "equalize", "standardize", "unit_length"], ["tan_triggs", "gabor"]])
def test_a_blank_image_gives_no_nan_and_no_lucky_match(steps):
    images = faces().copy()
    images[0, 0], images[0, 4], images[1, 4], images[2, 4] = 0, 1, 128, 255
    finished = run(
        dataset=write_folder("faces", images),
        preprocess=steps,
        protocol={"kind": "first", "gallery_per_subject": 3},
        method=["pixels", "pca", "lda", {"kind": "fusion", "of": ["pca", "lda"], "metric": "l2"}],
        dimensions=4,
        metric=[name for name in METRICS if name != "chi2"],
    )
    assert "4 blank images" in finished.notes[0]
    for position, outcome in enumerate(finished.outcomes):
        assert not finished.hits(outcome, 100)[[1, 3, 5]].any()
        assert outcome.per_subject or 0 not in (*outcome.matches.mate, *outcome.matches.rival)
        assert not np.isnan(finished.scores[position]).any()


@pytest.mark.parametrize(
    "method",
    [
        {"kind": "lda", "preprocess": "mirror", "tune": {"shrinkage": [0.01, 0.9], "dimensions": [2, 5]}},
        {"kind": "nmf", "metric": "mahalanobis_l2"},
        "best",
    ],
)
def test_probes_change_nothing_that_is_fitted_or_chosen(method):
    if method == "best":
        method = yaml.safe_load((ROOT / "configs/best.yaml").read_text())["method"]
    protocol = lists(
        gallery=" ".join(f"{i + 1}" for i in range(30) if i % 5 < 3),
        probes=" ".join(f"{i + 1}" for i in range(30) if i % 5 > 2),
    )
    images, labels = faces().reshape(30, 24, 20), np.repeat(np.arange(6), 5)
    altered, relabelled = images.copy(), labels.copy()
    altered[4::5] = np.random.default_rng(0).integers(0, 256, (6, 24, 20))
    relabelled[4::5] = [0, 0, 1, 2, 3, 4]
    found = []
    for name, data in {"plain": (images, labels), "pixels": (altered, labels), "labels": (images, relabelled)}.items():
        study = BASE | {"dataset": array_set(*data), "protocol": protocol, "method": method, "dimensions": 4}
        finished = facesub.run(study)
        facesub.fit(study, name)
        fits = [{key: value for key, value in fit.items() if key != "seconds"} for fit in finished.provenance["fits"]]
        found.append((Path(name).read_bytes(), fits, finished.scores[0][::2], decisions(finished)))
    for other in found[1:]:
        assert other[:2] == found[0][:2]
        np.testing.assert_allclose(other[2], found[0][2], rtol=1e-4)  # the probes that were left as they were
    assert found[1][3] != found[0][3] != found[2][3]


@pytest.mark.parametrize(
    ("counts", "gallery"),
    [([10, 10, 1], 6), ([10] * 7 + [1, 2], 6), ([10, 10, 5], 3), ([2, 2, 3, 9, 20, 30, 40], 1), ([9, 1], 1)],
)
def test_strays_do_not_shrink_the_default_gallery(counts, gallery):
    found, _ = design("first", counts)
    assert found.splits[0].gallery_per_subject == gallery
    assert found.splits[0].subjects == sum(images >= gallery for images in counts)
    assert bool(found.notes) == (min(counts) < gallery)
    again, _ = design(found.protocol.spelled_out(), counts)
    assert np.array_equal(again.splits[0].gallery, found.splits[0].gallery)


def test_the_copy_that_leads_its_group_is_kept():
    found, _ = design({"kind": "first", "gallery_per_subject": 1}, [3, 3], [[1, 0]])
    assert found.splits[0].gallery.tolist() == [1, 3]
    assert "0/0 (of 0/1)" in found.notes[0]


@pytest.mark.parametrize("leaving_out", [{}, {"exclude": "s1"}, {"subjects": [2, 3, 4, 5, 6]}])
def test_split_files_count_a_lists_own_rows(leaving_out):
    write_folder("faces")
    Path("all.csv").write_text("".join(f"faces/s{s}/{i}.png,{s}\n" for i in range(1, 6) for s in range(1, 7)))
    np.savez("1.npz", trainIdx=np.arange(1, 13), testIdx=np.arange(13, 31))
    dataset = {"kind": "list", "root": "all.csv"} | leaving_out
    finished = run(dataset=dataset, protocol={"kind": "splits", "files": "1.npz"})
    gallery = [finished.data.names[i] for i in finished.splits[0].gallery]
    assert gallery == [f"faces/s{s}/{i}.png" for s in range(2 if leaving_out else 1, 7) for i in (1, 2)]


def test_each_list_is_read_once(monkeypatch):
    read, paths = ListReader.read, []
    monkeypatch.setattr(ListReader, "read", lambda self, path: paths.append(path.name) or read(self, path))
    run(dataset=write_folder("faces"), protocol=lists(gallery="s1/1 s2/1", probes="s1/2 s2/2"), dimensions=1)
    assert sorted(paths) == ["gallery", "probes"]


def lit():
    return write_folder("faces", name="s{s}/L+00{i}.png") | {"attributes": r"L(?P<light>[+-]\d+)"}


def test_select_chooses_by_attribute_and_numbers_match_as_numbers():
    protocol = {
        "kind": "select",
        "gallery": {"light": [1, 2.0]},
        "probes": {"near": {"Light": "03", "subject": ["s1", "S2"]}, "far": {"light": {"from": 4, "to": 9}}},
    }
    finished = run(dataset=lit(), protocol=protocol)
    (split,), names = finished.splits, np.array(finished.data.names)
    assert names[split.probes["near"]].tolist() == ["s1/L+003.png", "s2/L+003.png"]
    assert {name[-5] for name in names[split.probes["far"]]} == {"4", "5"}
    assert (len(split.gallery), len(split.probes["far"]), len(names)) == (12, 12, 26)
    assert decisions(facesub.run(finished.config)) == decisions(finished)
    assert (
        run(dataset=lit(), protocol={"kind": "select", "gallery": {"light": 1}}, dimensions=2).rates()[0]["probes"]
        == 24
    )


@pytest.mark.parametrize(
    ("probes", "expected"),
    [
        ("{light: 9}", "no image has light '9'. Its values are +001, +002, +003, +004, +005."),
        ("{lite: 3}", "there is no attribute 'lite'. There are: subject (s1,"),
        ("{light: [2, 3]}", "overlaps the gallery in 6 images, with light +002."),
        ("3", "expected attributes with their values"),
    ],
)
def test_a_bad_selection_is_refused_by_line_with_the_values_that_exist(probes, expected, cli):
    lines = [f"dataset: {lit()}".replace("\\\\", "\\"), "protocol:", "  kind: select", "  gallery: {light: [1, 2]}"]
    Path("a.yaml").write_text("\n".join([*lines, "  probes:", "    fine: {light: 5}", f"    hard: {probes}"]))
    text = cli("check", "a.yaml", fails=True).stderr
    assert "a.yaml:7" in text
    assert expected in text


def test_min_images_leaves_subjects_out_and_says_so():
    dataset = write_folder("faces")
    Path("faces/s2/1.png").unlink()
    finished = run(dataset=dataset | {"min_images": 5})
    assert finished.data.subjects == ["s1", "s3", "s4", "s5", "s6"]
    assert "fewer than 5 images: s2 (4)" in finished.notes[0]
    assert "the most is 5" in error(dataset=dataset | {"min_images": 6})
