"""facesub compare: what is paired with what, and what the reader is told about it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import facesub
from facesub.reports.sentences import sentence
from facesub.reports.study import Study
from facesub.results.entries import SPOILED_UNLIKE
from facesub.results.merging import merged
from tests.support import BASE, SMALL, array_set, config, faces, rows, run, write_folder

FIRST = {"kind": "first", "gallery_per_subject": 2}
UNLIKE = "different galleries or splits"


def stored(name, **changes):
    return facesub.run(BASE | changes, name, report=False)


def test_probes_and_rivals_are_paired_by_identity_not_by_name_or_order(cli):
    methods = [{"kind": "pca", "dimensions": 1}, {"kind": "pca", "label": "wide", "dimensions": 2}]
    a = stored("a", dataset=write_folder("one"), protocol=FIRST, method=methods)
    for number, name in enumerate("fedcba", 1):
        shutil.copytree(f"one/s{number}", f"two/{name}")
    stored("b", dataset={"kind": "folder", "root": "two"}, protocol=FIRST, method=methods[1])
    (within,), (across,) = facesub.compare(a), facesub.compare("a", "b", a="method=pca")
    assert across.same_design
    assert (across.only_a, across.only_b) == (within.only_a, within.only_b)
    assert (across.precision.error, across.low) == pytest.approx((within.precision.error, within.low))
    assert f"{within.only_a[0]} / {within.only_b[0]}" in cli("compare", "a", "b").stdout


def test_runs_with_no_probes_in_common_are_refused(cli):
    stored("a")
    stored("b", dataset=SMALL | {"seed": 1})
    assert "share no probes" in cli("compare", "a", "b", fails=True).stderr
    assert "nothing to compare" in cli("compare", "a", fails=True).stderr


@pytest.mark.parametrize("change", [{"seed": 1}, {"protocol": {"gallery_per_subject": 4, "repeats": 2}}])
def test_every_output_says_when_galleries_or_splits_differ(cli, change):
    stored("a")
    stored("same", method="lda")
    stored("other", method="lda", **change)
    outputs = [["compare", f"--format={form}"] for form in ("text", "markdown", "latex", "csv")]
    for table in ("rates", "paper", "verification"):
        outputs += [["report", f"--table={table}", f"--format={form}"] for form in ("text", "latex", "csv")]
    for command in outputs:
        assert UNLIKE in cli(*command, "a", "other").stdout, command
        assert UNLIKE not in cli(*command, "a", "same").stdout, command
    assert UNLIKE in sentence(*facesub.compare("a", "other"))


def test_the_same_probes_against_another_gallery_are_flagged():
    a = run(protocol=FIRST)
    b = replace(a, splits=[replace(a.splits[0], gallery=a.splits[0].gallery[::2])])
    assert not facesub.compare(a, b)[0].same_design
    study = Study(merged({"a": a, "b": b}))
    assert len(study.columns) == 1
    assert all(UNLIKE in row["notes"] for row in study.summary())


def test_filters(cli):
    stored("a", method=["pca", "lda"], metric=["l1", "l2"])
    found = rows(cli("compare", "a", "--a=method=pca,metric=l1", "--b=Method=LDA, metric=l2", "--format=csv").stdout)
    assert {(row["a"], row["b"]) for row in found} == {("pca (6, l1)", "lda (6, l2)")}
    assert len(facesub.compare("a", a="method=pca,metric=l1")) == 3
    assert len(facesub.compare("a", "a")) == 4
    assert "It has method: pca, lda" in cli("compare", "a", "--a", "method=ica", fails=True).stderr
    assert "Did you mean 'metric'" in cli("compare", "a", "--a", "metrc=l1", fails=True).stderr


def test_swapping_the_sides_changes_nothing_and_the_sentence_names_the_conditions():
    finished = run(protocol={"gallery_per_subject": [1, 4], "repeats": 4, "subjects": [6, 8]}, dimensions=4)
    a, b = "subjects=8,gallery_per_subject=1", "subjects=8,gallery_per_subject=4"
    (one,), (other,) = facesub.compare(finished, a=a, b=b), facesub.compare(finished, a=b, b=a)
    assert (one.p, one.low) == pytest.approx((other.p, -other.high))
    assert sentence(one) == sentence(other)
    assert sentence(one).startswith("pca (4, l2) with 4 per subject is")


def test_folds_meet_all_of_leave_one_out():
    (found,) = facesub.compare(run(protocol="leave_one_out"), run(protocol={"kind": "kfold", "folds": 3}))
    assert (found.splits, found.probes.tolist()) == ([0, 1, 2], [16] * 3)


@pytest.mark.parametrize("wrong", [{"rank": 0}, {"alpha": 5}, {"tests": ["t"]}])
def test_the_api_refuses_senseless_arguments(wrong):
    with pytest.raises(facesub.UserError, match=next(iter(wrong))):
        facesub.compare(run(method=["pca", "lda"]), **wrong)


def test_arrays_are_paired_by_row_only_if_each_row_has_the_same_subject(cli):
    images, labels = faces().reshape(30, 24, 20), np.repeat(np.arange(6), 5)
    sets = {"a": (images, labels), "small": (images[:, ::2], labels), "turned": (images[::-1, ::2], labels[::-1])}
    for name, arrays in sets.items():
        stored(name, dataset=array_set(*arrays, f"{name}.npz"), protocol=FIRST)
    stored("named", dataset=write_folder("faces", faces()[:, :, ::3]), protocol=FIRST)
    assert "add --by-name" in cli("compare", "a", "small", fails=True).stderr
    assert "paired by row number" in cli("compare", "a", "small", "--by-name").stdout
    assert "--by-name" not in cli("compare", "a", "turned", fails=True).stderr
    assert "row 1 shows subject '0' in" in cli("compare", "a", "turned", "--by-name", fails=True).stderr
    assert "row numbers and no names" in cli("compare", "a", "named", "--by-name", fails=True).stderr


def test_other_people_under_the_same_file_names_are_not_paired():
    a = run(protocol=FIRST)
    strangers = [f"not {subject}" for subject in a.data.subjects]
    b = replace(a, data=replace(a.data, fingerprint="other", subjects=strangers))
    with pytest.raises(facesub.UserError, match="different people"):
        facesub.compare(a, b, by_name=True)


EACH_IMAGE = {"protocol": "leave_one_out", "method": "pixels", "dimensions": "all"}


def vectors_of(pixels, labels, names):
    np.savez("vectors.npz", features=pixels.reshape(30, -1), labels=labels, **({"names": names} if names else {}))
    return run(dataset={"kind": "features", "root": "vectors.npz"}, **EACH_IMAGE)


def test_vectors_meet_their_images_by_name():
    noisy, labels = np.random.default_rng(0).integers(0, 255, (30, 4, 4), np.uint8), np.repeat(np.arange(6), 5)
    images = run(dataset=write_folder("faces", noisy.reshape(6, 5, 4, 4)), **EACH_IMAGE)
    paths = [f"/photos/{name}" for name in images.data.names]
    vectors = vectors_of(noisy[::-1], labels, paths[::-1])
    for pair in [(images, vectors), (vectors, images)]:
        (c,) = facesub.compare(*pair)
        assert (c.probes[0], c.only_a[0], c.only_b[0], c.same_design) == (30, 0, 0, True)
        assert 0 < c.rate_a < 1
        assert len(Study(merged(dict(zip("ab", pair, strict=True)))).comparisons) == 1
    with pytest.raises(facesub.UserError, match="different people"):
        facesub.compare(images, vectors_of(noisy, np.arange(30) % 6, paths))

    unnamed = vectors_of(noisy, labels, names=None)
    (c,) = facesub.compare(run(dataset=array_set(noisy, labels), **EACH_IMAGE), unnamed)
    assert (c.only_a[0], c.only_b[0], c.remarks) == (0, 0, ("paired by row number",))
    with pytest.raises(facesub.UserError, match=r"dataset\.names"):
        facesub.compare(images, unnamed)


def test_a_name_that_fits_two_images_is_refused():
    a = run(protocol=FIRST)
    names = [f"left/{a.data.names[0]}", f"right/{a.data.names[0]}", *a.data.names[2:]]
    with pytest.raises(facesub.UserError, match="could be any of left/"):
        facesub.compare(a, replace(a, data=replace(a.data, fingerprint="other", names=names)), by_name=True)


def test_differently_spoiled_probes_are_never_paired_silently(cli):
    def spoiled(name, share, **changes):
        return stored(name, protocol=FIRST, perturb={"kind": "pixel_noise", "share": share}, **changes)

    def pairs(*runs, **filters):
        found = facesub.compare(*runs, **filters)
        return [(c.a.condition["level"], c.b.condition["level"], bool(c.remarks)) for c in found]

    a, b = spoiled("a", [0.3, 0.6]), spoiled("b", [0.6, 0.9], method="lda")
    assert pairs(a, b) == [(None, None, False), (0.6, 0.6, False)]
    assert pairs(a, spoiled("reseeded", 0.6, seed=1)) == [(None, None, False), (0.6, 0.6, True)]
    assert "spoiled with different settings" in cli("report", "a", "reseeded").stdout
    assert "spoiled with different settings" not in cli("report", "a", "b").stdout
    assert pairs(a, b, a="level=3e-1", b="probe_set=probes+pixel_noise=0.9") == [(0.3, 0.9, True)]
    for form in ("text", "csv"):
        text = cli("compare", "a", "--a=perturbation=none", "--b=level=0.3", f"--format={form}").stdout
        assert all(words in text for words in ("with probes+pixel_noise=0.3", "spoiled with different settings"))


def test_the_terminal_shows_the_leader_and_the_files_every_pair(cli):
    weak = {"kind": "pca", "label": "weak", "dimensions": 1}
    study = config(dataset=SMALL | {"subjects": 30}, method=["pca", "lda", "pixels", weak])
    text = cli("run", study, "--no-report", "--out=out").stdout
    assert (text.count("has the highest rate"), text.count("weak (1, l2)")) == (1, 1)
    assert "3 gallery images per subject" in text
    assert [row["test"] for row in rows(cli("compare", "out", "--format=csv").stdout) if row["verdict"]] == [
        "subject_t"
    ] * 6


def test_probes_are_spoiled_alike_if_their_pixels_are():
    def spoiled(name, perturb, **changes):
        stored(name, protocol=FIRST, perturb=perturb, **changes)
        return name

    blur = {"kind": "blur", "sigma": 1}
    assert facesub.compare(spoiled("blurred", blur), spoiled("reseeded", blur, seed=1))[-1].remarks == ()
    block = {"kind": "block", "share": 0.3, "picture": "block.png"}
    Image.fromarray(faces()[0, 0]).save("block.png")
    assert facesub.compare(spoiled("first", block), spoiled("same", block))[-1].remarks == ()
    Image.fromarray(faces()[1, 0]).save("block.png")
    assert facesub.compare("first", spoiled("other", block))[-1].remarks == (SPOILED_UNLIKE,)


def test_every_output_says_when_only_the_training_images_differ(cli):
    dataset = write_folder("faces") | {"attributes": r"(?P<shot>\d)\.png"}
    protocol = {"kind": "select", "gallery": {"shot": [1, 2]}, "probes": {"late": {"shot": 5}}}
    stored("a", dataset=dataset, protocol=protocol)
    stored("b", dataset=dataset, protocol=protocol | {"training": {"shot": [3, 4]}})
    for command in ("compare", "report"):
        for form in ("text", "csv"):
            said = cli(command, "a", "b", f"--format={form}").stdout
            assert ("different training images" in said, UNLIKE in said) == (True, False)
        assert "different" not in cli(command, "a", "a").stdout
