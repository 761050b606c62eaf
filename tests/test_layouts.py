"""Lists, labels, eyes and arrays in the layouts that people keep: the right reading, or a refusal that says why."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

import facesub
from facesub.datasets import DATASETS
from facesub.datasets.eyes import read_eyes
from facesub.datasets.lists import ListReader
from facesub.datasets.names import Index
from tests.support import decisions, error, faces, run, write_folder

IMAGES = faces(4, 5)
FLAT, LABELS = IMAGES.reshape(20, 24, 20), np.repeat(np.arange(4), 5)
EVERY = [(s, i) for s in range(1, 5) for i in range(1, 6)]
SIZE = {"kind": "array", "width": 20, "height": 24}
LIST = {"kind": "list", "root": "list.csv"}


def opened(dataset):
    return DATASETS.parse(dataset).open()


def refusal(dataset):
    with pytest.raises(facesub.UserError) as caught:
        opened(dataset)
    assert len(caught.value.problems) == 1
    return str(caught.value)


def assert_clean(dataset):
    catalogue = opened(dataset)
    assert np.array_equal([face.origin.read().pixels for face in catalogue.faces], FLAT)
    assert np.array_equal(catalogue.labels, LABELS)
    return catalogue


def write(name, header, row, pairs=EVERY):
    lines = [row.format(s=s, i=i, n=5 * (s - 1) + i, path=f"my faces/s{s}/{i}.png") for s, i in pairs]
    Path(name).write_text("\n".join([*header, *lines]), encoding="utf-8")
    return name


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ([], "{path};{s}"),
        ([], "{s},{path}"),
        ([], "{path} {s}"),
        ([], "{n}\t{path}\tp{s}\ttrain"),
        ([], "s{s}/{i}.png {s}.0"),
        (["Faces of 2020, second try", ""], "{path},{s}"),
        (["Export", "Datei;Wer"], "{path};Jo {s}"),
        ([",filename,label,class_name"], "{n},{path},{s},p{s}"),
        (["id,name,image,gender"], "{n},Jo {s},{path},f{i}"),
        (["| path | person_id | label |", "|---|---|---|"], "| {path} | {s} | {i} |"),
    ],
)
def test_a_list_in_any_usual_layout(header, row):
    write_folder("my faces", IMAGES)
    assert_clean({"kind": "list", "root": write("list.csv", header, row)})


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ([], "{path},{s},{i}", "could be column2 (1, 2, 3), column3 (1, 2, 3)"),
        (["file,label,id"], "{path},{i},{s}", "subject: label"),
        (["file,emotion"], "{path},{i}", "no column of subjects"),
        ([], "{path},{path},{s}", "images in several columns"),
        ([], "Jo_{s} {i} {n}", "no column of image files"),
        (["path,subject"], "{path},", "Likewise 19 more lines"),
        (["my faces/s1/0.pcx,1"], "my faces/s{s}/{i}.pcx,{s}", "no column of image files"),
    ],
)
def test_a_wrong_or_unclear_list_gets_one_message(header, row, expected):
    write_folder("my faces", IMAGES)
    assert expected in refusal({"kind": "list", "root": write("list.csv", header, row)})


def test_a_first_row_whose_file_is_missing_is_not_a_header():
    write_folder(".", IMAGES, "s{s}.mood{i}", lambda path, image: path.touch())
    write("list.csv", ["s1.mood0,1"], "s{s}.mood{i},{s}")
    assert "list.csv:1: 's1.mood0,1' names no file" in refusal(LIST)


def test_a_lists_further_columns_are_attributes_and_its_names_hold_no_full_path():
    write_folder("my faces", IMAGES)
    write("list.csv", ["File,Who,Light level,Id"], f"{Path.cwd()}/{{path}},p{{s}},{{i}},{{i}}")
    face = assert_clean(LIST | {"subject": "who"}).faces[6]
    assert (face.name, face.subject, face.attributes) == ("s2/2.png", "p2", {"light_level": "2", "id": "2"})
    assert opened(LIST | {"subject": "who", "exclude": "P[23]"}).subjects == ["p1", "p4"]


def from_every_source(labels):
    """Data sets whose images have these labels."""
    np.save("x.npy", FLAT)
    np.savez("x.npz", images=FLAT, labels=labels)
    Path("y.txt").write_text("\n".join(labels), encoding="utf-8")
    Path("x.csv").write_text("\n".join(f"{label},{n},0.5,1.5" for n, label in enumerate(labels, 5)), encoding="utf-8")
    for n, label in enumerate(labels):
        write_folder(".", FLAT[None, n : n + 1], f"flat/{label}+{n}.png")
    Path("list.csv").write_text("\n".join(f"flat/{label}+{n}.png,{label}" for n, label in enumerate(labels)), "utf-8")
    return [
        {"kind": "array", "root": "x.npy", "labels": "y.txt"},
        {"kind": "array", "root": "x.npz"},
        {"kind": "features", "root": "x.csv", "subject": 1},
        {"kind": "folder", "root": "flat", "subject": r"(.*)\+"},
        LIST,
    ]


def test_a_number_is_one_person_however_it_is_written():
    for dataset in from_every_source([form % s for s in range(4) for form in ("%d", "%.1f", "%.2f", "%e", "%d")]):
        assert opened(dataset).subjects == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    ("odd", "expected"),
    [("P03", "'P03', 'p03' differ"), ("p3", "'p03', 'p3' differ"), ("NaN", "'NaN' stands"), ("None", "'None' stands")],
)
def test_a_second_spelling_or_a_missing_label_is_refused(odd, expected):
    for dataset in from_every_source([f"p0{label}" for label in LABELS[:-1]] + [odd]):
        assert expected in refusal(dataset)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (["Classes of 2020", "cls"], "{s}"),
        ([",0"], "{n},{s}"),
        (["# subject"], "{s}.000000e+00"),
        ([], "Jo Lee {s}"),
        ([], "img{n}.png {s}"),
        (["age;Person"], "{i};Jo {s}"),
    ],
)
def test_label_files(header, row):
    np.save("x.npy", FLAT)
    assert_clean({"kind": "array", "root": "x.npy", "labels": write("y.txt", header, row)})


def test_labels_in_one_row_or_with_the_surname_first():
    np.save("x.npy", FLAT)
    for text in (str(LABELS.tolist()), " ".join(map(str, LABELS)), "\n".join(f"Lee, {'ABCD'[s]}" for s in LABELS)):
        Path("y.txt").write_text(text)
        assert len(assert_clean({"kind": "array", "root": "x.npy", "labels": "y.txt"}).subjects) == 4


def cells(entries, shape):
    return np.fromiter(entries, object).reshape(shape)


ROWS, COLUMNS = FLAT.reshape(20, -1), FLAT.swapaxes(1, 2).reshape(20, -1)
MATLAB = {
    "other names": ({"A": COLUMNS, "l": LABELS[None] + 1.0, "size": [24, 20]}, {}),
    "a column an image": ({"D": COLUMNS.T, "who": LABELS, "mean": COLUMNS.mean(axis=0)}, {}),
    "sparse": ({"fea": sparse.csc_matrix(COLUMNS.astype(float)), "gnd": LABELS}, {}),
    "one-hot": ({"X": COLUMNS, "Y": np.eye(4)[LABELS]}, {}),
    "struct": ({"set": {"pictures": COLUMNS, "ids": LABELS}}, {}),
    "chosen": ({"A": COLUMNS, "B": -COLUMNS, "a1": LABELS, "b1": LABELS % 2}, {"variable": "a", "subject": "a1"}),
    "cell a subject": ({"c": cells(IMAGES.transpose(0, 2, 3, 1), (1, 4)), "sex": [0, 1, 1, 0]}, {}),
    "flat cell a subject": ({"c": cells(COLUMNS.reshape(4, 5, -1).swapaxes(1, 2), (4, 1))}, {"images_along": "last"}),
    "cells in cells": ({"c": cells((cells(shots, (1, 5)) for shots in IMAGES), (1, 4))}, {}),
    "cell an image": ({"c": cells(FLAT, (20, 1)), "gnd": LABELS}, {}),
    "grid of cells": ({"c": cells(FLAT, (4, 5))}, {"images_along": "last"}),
}


@pytest.mark.parametrize("name", MATLAB)
def test_matlab_layouts(name):
    variables, options = MATLAB[name]
    savemat("x.mat", variables)
    assert_clean(SIZE | {"root": "x.mat"} | options)
    if options:
        assert f"{next(iter(options))}" in refusal(SIZE | {"root": "x.mat"})


def test_numpy_layouts():
    np.save("faces.npy", FLAT)
    with zipfile.ZipFile("faces.zip", "w") as archive:
        archive.write("faces.npy", "data/faces.npy")
        archive.writestr("__MACOSX/data/._faces.npy", "\0")
    sparse.save_npz("sparse.npz", sparse.csr_matrix(ROWS))
    for name in ("faces.zip", "sparse.npz"):
        assert_clean(SIZE | {"root": name, "images_per_subject": 5})
    np.savez("parts.npz", trainX=ROWS[:12], trainY=LABELS[:12], testX=ROWS[12:], testY=LABELS[12:])
    parts = [face.attributes["part"] for face in assert_clean(SIZE | {"root": "parts.npz"}).faces]
    assert parts == ["train"] * 12 + ["test"] * 8


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",{numbers},target", "{n},{pixels},{s}"),
        ("0,1.0,2e+00,{rest},label", "{pixels},{s}"),
        ("label,age,{titles}", "{s},3{n},{pixels}"),
        ("", "{s},{pixels}"),
        ("", "{pixels},{s}"),
        ("", "{n},{pixels},p{s}"),
        ("person,pixels,usage", "{s},{packed},Training"),
    ],
)
def test_pixels_in_a_table(header, row):
    numbers = [str(i) for i in range(480)]
    titles = ",".join(f"pixel{i}" for i in numbers)
    lines = [header.format(numbers=",".join(numbers), rest=",".join(numbers[3:]), titles=titles)]
    for n, (pixels, s) in enumerate(zip(ROWS.astype(str), LABELS, strict=True)):
        lines.append(row.format(n=n, s=s, pixels=",".join(pixels), packed=" ".join(pixels)))
    Path("x.csv").write_text("\n".join(lines))
    assert_clean(SIZE | {"root": "x.csv"})
    Path("x.csv").write_text("\n".join(lines).replace(",", ";"))
    assert_clean(SIZE | {"root": "x.csv"})


def test_a_git_lfs_pointer_is_named_wherever_it_stands():
    folder = write_folder("faces", IMAGES)
    np.save("x.npy", FLAT)
    for name in ("a.csv", "a.npz", "a.mat"):
        Path(name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n")
    studies = [{"dataset": {"kind": "array", "root": name}} for name in ("a.csv", "a.npz", "a.mat")]
    studies += [
        {"dataset": {"kind": "list", "root": "a.csv"}},
        {"dataset": {"kind": "features", "root": "x.npy", "labels": "a.csv"}},
        {"dataset": folder | {"eyes": "a.csv"}, "preprocess": "align"},
        {"dataset": folder, "protocol": {"kind": "lists", "gallery": "a.csv", "probes": "a.csv"}},
        {"dataset": folder, "protocol": {"kind": "splits", "files": "a.mat"}},
    ]
    for study in studies:
        assert "is a Git LFS pointer" in error(**study)


def test_other_programs_files_are_passed_over_and_doubtful_ones_noted():
    dataset = write_folder("faces", IMAGES)
    for name in ("a.pkl", "b.MOV", "1.png.xmp", "c.emb", "1.CR2"):
        Path("faces/s1", name).write_bytes(b"II*\0\x08\0\0\0" if name == "1.CR2" else b"\x80\x04\0\1data")
    shutil.copy("faces/s2/1.png", "faces/s1/left_angry.bad")
    notes = assert_clean(dataset).notes
    assert [note.rpartition(": ")[2] for note in notes] == ["s1/left_angry.bad.", "s1/1.CR2.", "s1/c.emb."]


@pytest.mark.parametrize(
    "name",
    ["{part}/s{s}/{i}.png", "s{s}/{part}/{i}.png", "set/{part}/{part}/s{s}/{i}.png", "{part}/images/s{s}/{i}.png"],
)
@pytest.mark.parametrize("parts", [("train", "test"), ("Final Training Images", "validation_set"), ("orlTrain", "Val")])
def test_train_and_test_folders_are_an_attribute(name, parts):
    for part, shots in zip(parts, (IMAGES[:, :2], IMAGES[:, 2:]), strict=True):
        write_folder("faces", shots, name.replace("{part}", part))
    catalogue = opened({"kind": "folder", "root": "faces"})
    assert catalogue.subjects == ["s1", "s2", "s3", "s4"]
    assert all((face.attributes["part"] == "train") == (parts[0] in face.name) for face in catalogue.faces)


def test_train_and_test_are_never_people():
    for part in ("train", "test"):
        dataset = write_folder("faces", IMAGES, part + "/s{s}_{i}.png")
    assert "train and test images are not people" in refusal(dataset)
    assert "parts of a split" in refusal(dataset | {"subject": "^([^/]+)/"})
    write_folder("faces", IMAGES[:1], "extra/{i}.png")
    assert "images outside them: extra/1.png" in refusal(dataset)
    for person in ("Val Kilmer", "Dev Patel", "Jo Train"):
        people = write_folder("people", IMAGES[:1], person + "/{i}.png")
    write_folder("people", IMAGES[:1], "Al/{i}.png")
    assert len(opened(people).subjects) == 4


@pytest.mark.parametrize("row", ["s{s}/{n}.png {s}", "{s},{n}.png", "{n} s{s}", "s{s}/{n}\t1{s}\t{i}", "{n}.png s{s}"])
def test_a_label_beside_a_name_is_not_an_image(row):
    for s, i in EVERY:
        dataset = write_folder("faces", IMAGES[:1, :1], f"s{s}/{5 * (s - 1) + i}.png")
    probes = [(s, i) for s, i in EVERY if i > 3]
    found = ListReader(opened(dataset)).read(Path(write("probes.txt", [], row, probes)))
    assert found == tuple(f"s{s}/{5 * (s - 1) + i}.png" for s, i in probes)


def test_numbered_images_beside_numbered_classes():
    np.savez("x.npz", images=FLAT, labels=LABELS + 1)
    reader = ListReader(opened({"kind": "array", "root": "x.npz"}))
    assert reader.read(Path(write("a.txt", [], "{n} {s}", [(1, 4), (2, 4), (3, 5)]))) == ("4", "9", "15")
    with pytest.raises(facesub.UserError, match="two images, or an image and its class"):
        reader.read(Path(write("a.txt", [], "{n} 1{s}", [(1, 4), (2, 4)])))


def test_a_label_that_contradicts_the_data_set_is_refused():
    reader = ListReader(opened(write_folder("faces", IMAGES)))
    for header in ([], ["file,subject"]):
        with pytest.raises(facesub.UserError, match="does not group the images as the data set's subjects do"):
            reader.read(Path(write("a.txt", header, "s{s}/{i}.png,{i}")))


def detections(seed, images=40):
    """Eyes, nose and mouth as (images, 5, 2), and x, y, width and height of a box around each face."""
    rng = np.random.default_rng(seed)
    template = np.array([-0.5, 0.5, 0.6j, -0.4 + 1.15j, 0.4 + 1.15j])
    sizes = rng.uniform(30, 60, images) * rng.uniform(0.7, 1.5)
    centres = rng.uniform(200, 600) + 1j * rng.uniform(150, 300) + rng.normal(0, 30, (images, 2)) @ [1, 1j]
    points = centres[:, None] + template * (sizes * np.exp(1j * rng.normal(0, 0.12, images)))[:, None]
    boxes = np.column_stack([centres.real - 1.1 * sizes, centres.imag - 0.9 * sizes, 2.2 * sizes, 2.7 * sizes])
    return np.stack([points.real, points.imag], axis=2).round(1), boxes.round()


def eyes_in(numbers, header=""):
    names = [f"{i}.png" for i in range(len(numbers))]
    lines = [" ".join([name, *map(str, row)]) for name, row in zip(names, numbers, strict=True)]
    Path("eyes.txt").write_text("\n".join([header, *lines]))
    return np.array(list(read_eyes(Path("eyes.txt"), Index(names)).values()))


@pytest.mark.parametrize("seed", range(12))
def test_the_eyes_are_found_among_a_detectors_numbers_and_a_box_never_passes_for_them(seed):
    points, boxes = detections(seed)
    flat, corners = points.reshape(-1, 10), np.column_stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    score = np.full((40, 1), 0.99)
    for parts in ([flat[:, :4]], [flat], [corners, flat], [boxes, flat, score], [corners, score, flat]):
        assert np.array_equal(eyes_in(np.hstack(parts)), points[:, :2])
    for parts in ([corners], [boxes], [boxes, flat[:, :4]], [corners, score], [points.swapaxes(1, 2).reshape(-1, 10)]):
        with pytest.raises(facesub.UserError, match="Name the eyes' columns"):
            eyes_in(np.hstack(parts))


def test_titles_or_units_that_are_not_eyes_are_refused():
    eyes = detections(0)[0][:, :2].reshape(-1, 4)
    with pytest.raises(facesub.UserError, match="face box"):
        eyes_in(eyes, "file x y w h")
    with pytest.raises(facesub.UserError, match="in pixels"):
        eyes_in(eyes / 1000)


def outline(x1, y1, x2, y2):
    points = np.full((68, 2), ((x1 + x2) / 2, y1 + 5))
    points[36:42], points[42:48] = (x1, y1), (x2, y2)
    return "version: 1\nn_points: 68\n{\n" + "".join(f"{x} {y}\n" for x, y in points) + "}"


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".eye", "#LX\tLY\tRX\tRY\r\n{2}\t{3}\t{0}\t{1}\r\n".format),
        (".png.txt", "{0},{1}\n{2},{3}".format),
        (".csv", "lx,rx,ly,ry\n{0},{2},{1},{3}".format),
        (".gnd", "id=7\nleft_eye_coords= {2} {3}\nright_eye_coords= {0} {1}\n".format),
        (".pts", outline),
    ],
)
def test_a_coordinates_file_beside_each_image(suffix, content):
    dataset = write_folder("my top/faces", IMAGES) | {"root": "my top", "eyes": "my top"}
    for s, i in EVERY:
        Path(f"my top/faces/s{s}/{i}{suffix}").write_text(content(s, 8 + i, 14, 8 + i))
    Path("my top/faces/README.txt").write_text("1 2 3 4")
    catalogue = assert_clean(dataset)
    assert np.array_equal(catalogue.eyes(catalogue.faces), [[[s, 8 + i], [14, 8 + i]] for s, i in EVERY])


def test_features_give_the_splits_and_decisions_of_their_images_in_any_order():
    images = faces(11, 3)
    on_images = run(dataset=write_folder("faces", images), protocol={"gallery_per_subject": 1, "repeats": 2})
    order = np.random.default_rng(0).permutation(33)
    names = np.array([f"/home/jo/faces/s{s}/{i}.png" for s in range(1, 12) for i in (1, 2, 3)])[order]
    vectors = images.reshape(33, -1)[order]
    recoded = np.unique([name.split("/")[4] for name in names], return_inverse=True)[1]
    np.savez("a.npz", embeddings=vectors, y=recoded, paths=names)
    np.save("b.npy", vectors)
    Path("names.txt").write_text("\n".join(names))
    Path("c.csv").write_text("\n".join(f'{name},"{row.tolist()}"' for name, row in zip(names, vectors, strict=True)))
    for options in ({"root": "a.npz"}, {"root": "b.npy", "names": "names.txt"}, {"root": "c.csv"}):
        found = run(dataset={"kind": "features"} | options, protocol={"gallery_per_subject": 1, "repeats": 2})
        assert found.data.names == on_images.data.names
        assert decisions(found)[1]["rank"] == decisions(on_images)[1]["rank"]
        assert [split.gallery.tolist() for split in found.splits] == [s.gallery.tolist() for s in on_images.splits]


def test_features_are_never_square_pictures_and_labels_follow_their_names():
    np.savez("x.npz", features=ROWS[:, :64], names=[f"s{s}_{i}.png" for s, i in EVERY])
    write("y.csv", ["file,subject"], "s{s}_{i}.png,p{s}", EVERY[::-1])
    face = opened({"kind": "features", "root": "x.npz", "labels": "y.csv", "attributes": r"_(?P<shot>\d)"}).faces[6]
    assert (face.name, face.subject, face.attributes) == ("s2_2.png", "p2", {"shot": "2"})
    assert np.array_equal(face.origin.read().pixels, ROWS[6:7, :64])


@given(st.lists(st.sampled_from([*',;\t "\n\n#|-', "label", "path", "a.png", "0", "1", "2.5", "1 2 3 4", "NaN"])))
def test_any_table_gives_data_or_our_own_error(words):
    np.save("x.npy", FLAT[:3])
    Path("any.csv").write_text("".join(words))
    Path("a.png").touch()
    for options in ({"root": "any.csv"}, {"root": "x.npy", "labels": "any.csv"}, {"root": "x.npy", "names": "any.csv"}):
        try:
            assert opened({"kind": "features"} | options).faces
        except facesub.UserError as refused:
            assert ".csv" in str(refused) or "x.npy" in str(refused)


def test_leading_zeros_tell_people_apart_only_where_their_files_would_collide():
    write_folder("faces", IMAGES[:2], "{s}/{i}.png")
    dataset = write_folder("faces", IMAGES[2:], "0{s}/{i}.png")
    assert len(opened(dataset).subjects) == 4
    write_folder("parts", IMAGES[:, :2], "train/{s}/{i}.png")
    dataset = write_folder("parts", IMAGES[:1, 2:], "test/0{s}/{i}.png")
    assert "'01', '1' differ only" in refusal(dataset)
    assert opened(dataset | {"subjects": ["01", "1"]}).subjects == ["01", "1"]


def test_a_full_stop_does_not_make_another_person():
    write_folder("my faces", IMAGES)
    path = Path(write("list.csv", [], "{path},p{s}"))
    path.write_text(path.read_text() + ".")
    assert "'p4', 'p4.' differ only" in refusal(LIST)


def test_na_is_a_person_among_initials_alone():
    write_folder("my faces", IMAGES)
    text = Path(write("list.csv", ["path,subject"], "{path},{s}")).read_text().replace(",4", ",NA")
    Path("list.csv").write_text(text)
    assert "marks a missing label" in refusal(LIST)
    Path("list.csv").write_text(text.replace(",1", ",KA").replace(",2", ",KL").replace(",3", ",MK"))
    assert_clean(LIST)


@pytest.mark.parametrize("label", ["unknown", "-1"])
def test_people_with_no_name_are_not_enrolled_as_one(label):
    write_folder("faces", IMAGES[:3])
    dataset = write_folder("faces", IMAGES[3:], label + "/{i}.png")
    protocol = {"kind": "first", "gallery_per_subject": 3}
    for given_as in ({}, {"impostors": [label]}):
        (row,) = run(dataset=dataset, protocol=protocol | given_as).rates()
        assert (row["subjects"], row["probes"]) == (3, 6)


def test_lists_without_suffixes_or_with_a_column_for_each_subject():
    write_folder("my faces", IMAGES)
    write("list.csv", ["PATH,REFERENCE_ID"], "my faces/s{s}/{i},{s}")
    assert_clean(LIST)
    rows = [f"my faces/s{s}/{i}.png, " + ", ".join(str(int(s == k)) for k in range(1, 5)) for s, i in EVERY]
    Path("list.csv").write_text("\n".join(["filename, ann, bob, cy, di", *rows]))
    assert assert_clean(LIST).subjects == ["ann", "bob", "cy", "di"]


def test_labels_under_a_header_that_only_numbers_the_columns():
    rows = np.column_stack([FLAT.reshape(20, -1), LABELS])
    np.savetxt("x.csv", rows, "%d", ",", header=",".join(map(str, range(481))), comments="")
    assert_clean(SIZE | {"root": "x.csv"})


def test_variables_as_papers_code_names_them():
    columns = FLAT.transpose(0, 2, 1).reshape(20, -1).T
    first, rest = np.s_[..., :10], np.s_[..., 10:]
    for variables in (
        {"featureMat": columns, "labelMat": np.eye(4)[LABELS].T},
        {"Train_DAT": columns[first], "trainlabels": LABELS[first], "Tst": columns[rest], "testlabels": LABELS[rest]},
        {"Xtr": columns[first], "Ytr": LABELS[first], "Xte": columns[rest], "Yte": LABELS[rest], "mean": FLAT[0]},
    ):
        savemat("x.mat", variables)
        assert_clean(SIZE | {"root": "x.mat"})


def test_features_whose_names_recur_for_each_subject():
    np.savez("x.npz", encodings=FLAT.reshape(20, -1), labels=LABELS, names=[f"{i}.png" for _, i in EVERY])
    assert opened({"kind": "features", "root": "x.npz"}).faces[5].name == "1/1.png"


def test_eyes_beside_each_image_as_bob_names_them():
    write_folder("faces", IMAGES[:1, :1])
    Path("faces/s1/1.pos").write_text("reye 5 9\nleye 14 10\n")
    assert read_eyes(Path("faces"), Index(["s1/1.png"]))["s1/1.png"].tolist() == [[5, 9], [14, 10]]


def test_a_range_may_be_open():
    dataset = write_folder("faces", IMAGES) | {"attributes": r"/(?P<shot>\d)"}
    protocol = {"kind": "select", "gallery": {"shot": {"to": 2}}, "probes": {"shot": {"from": 4}}}
    (row,) = run(dataset=dataset, protocol=protocol).rates()
    assert (row["gallery_per_subject"], row["probes"]) == (2, 8)
