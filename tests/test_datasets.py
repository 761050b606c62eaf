"""Data as users really have it gives the same result as a clean copy, or a message that names the cause."""

import bz2
import gzip
import io
import pickle
import shutil
import struct
import unicodedata
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat

import facesub
from facesub.datasets import DATASETS
from facesub.datasets.decode import decode
from facesub.datasets.eyes import read_eyes
from facesub.datasets.lists import ListReader
from facesub.datasets.names import Index
from tests.support import array_set, config, decisions, error, faces, rows, run, write_folder

IMAGES = faces(4, 11)
FLAT, LABELS = IMAGES.reshape(44, 24, 20), np.repeat(np.arange(4), 11)


def contents(dataset):
    catalogue = DATASETS.parse(dataset).open()
    return np.array([face.origin.read().pixels for face in catalogue.faces]), catalogue.labels


def assert_clean(dataset):
    images, labels = contents(dataset)
    assert np.array_equal(images, FLAT)
    assert np.array_equal(labels, LABELS)


def encoded(image, form, mode=None, **options):
    buffer = io.BytesIO()
    picture = Image.fromarray(image)
    (picture.convert(mode) if mode else picture).save(buffer, form, **options)
    return buffer.getvalue()


def reversed_palette(image, form):
    picture = Image.fromarray(255 - image)
    picture.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    picture.save(buffer := io.BytesIO(), form)
    return buffer.getvalue()


def turned(image, form):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(np.rot90(image), form, exif=exif)


ENCODINGS = {
    "gif": lambda image: encoded(image, "GIF"),
    "bmp": lambda image: encoded(image, "BMP"),
    "webp": lambda image: encoded(image, "WEBP", lossless=True),
    "palette png": lambda image: reversed_palette(image, "PNG"),
    "palette tiff, bz2": lambda image: bz2.compress(reversed_palette(image, "TIFF")),
    "rgb": lambda image: encoded(image, "PNG", "RGB"),
    "rgba": lambda image: encoded(image, "PNG", "RGBA"),
    "grey with alpha": lambda image: encoded(image, "PNG", "LA"),
    "ppm, gz": lambda image: gzip.compress(encoded(image, "PPM", "RGB")),
    "16-bit png": lambda image: encoded(image * np.uint16(257), "PNG"),
    "16-bit tiff": lambda image: encoded((image * np.uint16(257)).astype(">u2"), "TIFF"),
    "16-bit pgm": lambda image: encoded(image * np.uint16(257), "PPM"),
    "pgm comments": lambda image: b"P5 # a\n# 1 2\n20\t24\n#b\n255\n" + image.tobytes() + b"\n",
    "pgm maxval": lambda image: b"P5\n20 24\n1020\n" + (image * np.uint16(4)).astype(">u2").tobytes(),
    "plain pgm": lambda image: b"P2\r\n20 24\r\n255\r\n" + " ".join(map(str, image.ravel())).encode(),
    "exif png": lambda image: turned(image, "PNG"),
    "exif tiff": lambda image: turned(image, "TIFF"),
    "32-bit tiff": lambda image: encoded(image.astype(np.int32), "TIFF"),
    "sfi": lambda image: b"CSU_SFI 20 24 1\n" + image.astype(">f4").tobytes(),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_formats_are_known_by_content(name):
    def save(path, image):
        path.write_bytes(ENCODINGS[name](image))

    assert_clean(write_folder("a", IMAGES, "s{s}/{i}.JPG", save))
    assert_clean(write_folder("b", IMAGES, "subject0{s}.mood{i}", save) | {"subject": r"^subject(\d+)"})


def test_exif_rotation_of_a_jpeg():
    assert np.abs(decode(turned(FLAT[0], "JPEG"), "x").pixels - FLAT[0].astype(int)).mean() < 10


@pytest.mark.parametrize("zipped", [False, True])
def test_clutter_wrappers_spaces_and_accents_change_nothing(zipped):
    name = unicodedata.normalize("NFD", "José Ñ {s}")
    write_folder("top/my set", IMAGES, name + "/shot {i}.PNG")
    first = name.format(s=1)
    clutter = {".DS_Store": b"\0\1", "README": b"These are faces.", "notes.pdf": b"%PDF\0", "empty.txt": b""}
    clutter |= {f"{first}/{file}": b"\0\5" for file in ("._shot 1.PNG", "Thumbs.db", "WS_FTP.LOG", "a.pgm.bad")}
    clutter |= {"../__MACOSX/my set/a.png": b"\0", ".git/x.png": b"\0", f"{first}/y.info": b"a.pgm\nb.pgm\n"}
    for file, data in clutter.items():
        Path("top/my set", file).parent.mkdir(parents=True, exist_ok=True)
        Path("top/my set", file).write_bytes(data)
    dataset = {"kind": "folder", "root": shutil.make_archive("set", "zip", "top") if zipped else "top"}
    assert_clean(dataset)
    catalogue = DATASETS.parse(dataset).open()
    assert catalogue.faces[9].name == "José Ñ 1/shot 10.PNG"
    assert "a.pgm.bad" in catalogue.notes[0]


def test_folder_list_and_array_give_the_same_run():
    folder = write_folder("faces", IMAGES)
    Path("list.csv").write_text(
        "path,subject\n" + "".join(f"faces/s{s}/{i}.png,{s}\n" for s in range(1, 5) for i in range(1, 12))
    )
    runs = [run(dataset=dataset) for dataset in (folder, {"kind": "list", "root": "list.csv"}, array_set(FLAT, LABELS))]
    assert decisions(runs[0]) == decisions(runs[1]) == decisions(runs[2])
    assert len({finished.data.fingerprint for finished in runs}) == 1


@pytest.mark.parametrize(
    ("name", "extra", "expected"),
    [
        ("p{s}_{i}.png", None, r"subject: '^(\D*\d+)'"),
        ("s{s}/{i}.png", "montage.png", "outside the subjects' folders: montage.png"),
        ("part{i}/s{s}/x.png", None, "the subject is unclear"),
    ],
)
def test_an_unclear_layout_is_never_guessed(name, extra, expected):
    dataset = write_folder("faces", name=name)
    if extra:
        shutil.copy("faces/s1/1.png", Path("faces", extra))
    assert expected in error(dataset=dataset)


def test_mixed_sizes_name_the_odd_files_and_both_remedies(cli):
    dataset = write_folder("faces", IMAGES)
    for subject in (1, 2):
        Image.new("L", (64, 48), subject).save(f"faces/s{subject}/0_P00_Ambient.pgm")
    text = error(dataset=dataset)
    assert all(
        words in text for words in ("s2/0_P00_Ambient.pgm (64×48)", "width: 20, height: 24", "['*_Ambient.pgm']")
    )
    assert_clean(dataset | {"exclude": "*_Ambient.pgm"})
    assert len(run(dataset=dataset, preprocess={"kind": "resize", "width": 20, "height": 24}).data.names) == 46
    assert "64×48 (2 images)" in cli("data", "describe", "faces").stdout
    cli("init", "faces")
    assert "44 images" in cli("check", "experiment.yaml").stdout


def png_of_size(width, height):
    data = bytearray(encoded(FLAT[0], "PNG"))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


def test_every_damaged_image_is_reported_at_once():
    dataset = write_folder("faces")
    pgm = encoded(FLAT[0], "PPM")
    damaged = {
        "a.png": (encoded(FLAT[0], "PNG")[:200], "is damaged or truncated"),
        "b.jpg": (encoded(FLAT[0], "JPEG")[:-60], "is damaged or truncated"),
        "c.pgm": (pgm[:-1], "is truncated: 479 bytes"),
        "d.pgm": (pgm.replace(b"\n", b"\r\n"), "is damaged"),
        "e.happy": (b"", "is empty"),
        "f.sad": (bytes(300), "is not an image"),
        "g.tif.bz2": (bz2.compress(pgm)[:-20], "is a damaged or truncated compressed file"),
        "h.jpg": (b"<html>404 not found</html>", "is not an image"),
        "k.tif": (encoded(FLAT[0], "TIFF", save_all=True, append_images=[Image.new("L", (2, 2))]), "holds several"),
        "i.pgm": (b"P5 90000 90000 255\n", "is 90000×90000; the limit"),
        "j.png": (png_of_size(50000, 50000), "is past the limit"),
    }
    for name, (data, _) in damaged.items():
        Path("faces/s3", name).write_bytes(data)
    text = error(dataset=dataset)
    assert [name for name, (_, cause) in damaged.items() if f"{name} {cause}" not in text] == []


def test_the_damaged_files_found_in_the_wild(real):
    with pytest.raises(facesub.UserError, match="text mode"):
        decode(real("damaged/line-ends-rewritten.pgm").read_bytes(), "6.pgm")
    dataset = {"kind": "folder", "root": str(real("scraps/images")), "subject": r"^(\d+)"}
    text = error(dataset=dataset | {"eyes": str(real("damaged/eyes-with-typo.txt"))}, preprocess="align")
    assert "00001ac.pgm: an eye lies outside" in text
    assert "(81, 1000)" in text


def test_an_archive_that_expands_too_far_is_refused(monkeypatch):
    monkeypatch.setattr("facesub.core.limits.EXPANSION_FREE_BYTES", 10**6)
    with zipfile.ZipFile("big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("s1/1.pgm", bytes(10**7))
    np.savez_compressed("big.npz", images=np.zeros((10, 1000, 1000), np.uint8), labels=np.arange(10))
    for dataset in ({"kind": "folder", "root": "big.zip"}, {"kind": "array", "root": "big.npz"}):
        assert "would expand" in error(dataset=dataset)


def test_array_layouts():
    size = {"kind": "array", "width": 20, "height": 24}
    savemat("cai.mat", {"fea": FLAT.swapaxes(1, 2).reshape(44, -1), "gnd": LABELS[:, None] + 1.0})
    savemat(
        "columns.mat",
        {"X": FLAT.swapaxes(1, 2).reshape(44, -1).T, "labels": np.array([f"p{i}" for i in LABELS], object)},
    )
    savemat("stack.mat", {"images": FLAT.transpose(1, 2, 0), "labels": LABELS})
    np.savez("rows.npz", images=FLAT.reshape(44, -1), labels=LABELS.astype(str))
    np.save("colour.npy", np.repeat(FLAT[..., None], 3, axis=3))
    np.save("labels.npy", LABELS)
    Path("labels.txt").write_text("\ufeffSubject\r\n" + "".join(f"{label}\r\n\r\n" for label in LABELS))
    for name in ("cai.mat", "columns.mat", "stack.mat", "rows.npz"):
        assert_clean(size | {"root": name})
    for labels in ({"labels": "labels.npy"}, {"labels": "labels.txt"}, {"images_per_subject": 11}):
        assert_clean({"kind": "array", "root": "colour.npy"} | labels)


def test_bad_arrays_name_the_cause():
    holes = FLAT.astype(float)
    holes[[4, 30], 2, 3] = np.nan
    text = error(dataset=array_set(holes, LABELS))
    assert "image 5 has NaN" in text
    assert "image 31 has NaN" in text
    assert "but 43 labels" in error(dataset=array_set(FLAT, LABELS[1:]))
    Path("new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(600))
    assert "'-v7'" in error(dataset={"kind": "array", "root": "new.mat"})
    np.save("bare.npy", FLAT)
    assert "has no labels" in error(dataset={"kind": "array", "root": "bare.npy"})


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("executed").absolute(),)


def test_loading_never_executes_code():
    trap = np.array([Trap()], object)
    np.save("a.npy", trap)
    np.savez("b.npz", images=FLAT, labels=trap, facesub_model=trap)
    Path("c.npy").write_bytes(pickle.dumps(Trap()))
    for name in ("a.npy", "b.npz", "c.npy"):
        assert name in error(dataset={"kind": "array", "root": name})
        with pytest.raises(facesub.UserError, match="not a facesub model"):
            facesub.load_model(name)
    facesub.run(config(), "out", report=False)
    shutil.copy("b.npz", "out/outcomes.npz")
    with pytest.raises(facesub.UserError, match="pickled"):
        facesub.load_run("out")
    assert not Path("executed").exists()


def test_real_matlab_files_come_upright(real):
    """A face is more like its left-right mirror image than like itself upside down."""
    for name, shape, subjects in (
        ("cai/Yale_32x32.mat", (165, 32, 32), 15),
        ("olivetti/olivettifaces.mat", (400, 64, 64), 40),
    ):
        images, labels = contents({"kind": "array", "root": str(real(name))})
        mean = images.mean(axis=0)
        assert (images.shape, len(set(labels))) == (shape, subjects)
        assert np.abs(mean - mean[:, ::-1]).mean() < np.abs(mean - mean[::-1]).mean()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffPath;SUBJECT\r\n;\r\na\\1 b.png; 00012\r\n\r\n./a/2.png;no\r\n",
        'My faces, 2020\nsep=,\n\nnote, subject, path\n"x, y", 00012, "a/1 b.png"\n,no,a/2.png,\n,,\n',
        "path\tsubject\ra/1 b.png\t00012\rpath\tsubject\ra/2.png\tno",
    ],
)
def test_csv_as_people_save_it(text):
    Path("list.csv").write_bytes(text.encode())
    write_folder(".", IMAGES[:1, :1], "a/1 b.png")
    write_folder(".", IMAGES[:1, :1], "a/2.png")
    found = DATASETS.parse({"kind": "list", "root": "list.csv"}).open().faces
    assert [(face.name, face.subject) for face in found] == [("a/1 b.png", "00012"), ("a/2.png", "no")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a.png\nb.png\n", "no column of subjects"),
        ("path,subject\na.png,\n", "list.csv:2: the subject is empty"),
        ("path,subject\na.png,Ann\nb.png,ann\n", "differ only in letter case"),
        ("path,subject\na.png,Doe, Jo\n", "more cells than the header"),
        ('path,subject\na.png,"x\nb.png,y\n', "quote"),
        ("path,subject\nc.png,1\nd.png,1\n", "2 files not found"),
    ],
)
def test_an_ambiguous_csv_names_the_cause(text, expected):
    Path("list.csv").write_text(text)
    Path("a.png").touch()
    Path("b.png").touch()
    assert expected in error(dataset={"kind": "list", "root": "list.csv"})


@pytest.mark.parametrize(
    "text",
    [
        "s1/img 1.png 3.5 4 10 5 7 7 8 8\ns2/b 11 6 2 6\nother 1 2 3 4\n",
        "\ufeffEyes, 2020\r\n\r\nName;LX;LY;RX;RY\r\ns1\\img 1.sfi;3,5;4;10;5\r\n;;;;\r\nB.PNG;2;6;11;6\r\n",
        'file,left_x,right_x,left_y,right_y\n"img 1",10,3.5,5,4\nb, 2, 11, 6, 6\n',
        "x1,y1,x2,y2,name,file\n3.5,4,10,5,Ann,img 1\n2,6,11,6,Bo,b",
        '# name lx rx ly ry\n"img 1" 3.5 10 4 5\nb 2 11 6 6',
        '2\nlefteye_x lefteye_y righteye_x righteye_y nose_x nose_y\nb.png 2  6 11 6 7 7\n"img 1" 3.5 4 10 5 7 7 \n',
        "file,x,y,w,h,xLeft,xRight,yLeft,yRight\nimg 1,0,0,9,9,3.5,10,4,5\nb,0,0,9,9,2,11,6,6",
        "file,left_row,left_col,right_row,right_col\nimg 1,4,3.5,5,10\nb,6,2,6,11",
        "image\ty1\tx1\ty2\tx2\nimg 1\t4\t3.5\t5\t10\n# b 1 1 1 1\nb\t6\t2\t6\t11\nb\t6\t2\t6\t11",
    ],
)
def test_eye_files_as_people_save_them(text):
    Path("eyes.txt").write_bytes(text.encode())
    found = read_eyes(Path("eyes.txt"), Index(["s1/img 1.png", "s2/b.png"]))
    assert {name: eyes.tolist() for name, eyes in found.items()} == {
        "s1/img 1.png": [[3.5, 4], [10, 5]],
        "s2/b.png": [[2, 6], [11, 6]],
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s1/1 1 2 3", "eyes.txt:1: expected x y x y"),
        ("s1/1 1 2 9 2\ns1/1 1 2 9 3", "other coordinates"),
        ("1.png 1 2 9 2", "could be any of"),
        ("s1/1,7,1,2,9,2", "5 numbers on a line"),
        ("s1/1 2 1 2 9", "one eye above the other"),
        ("s1/1 1 2 9 2", "no eye coordinates for 29 images"),
    ],
)
def test_bad_eye_files_name_the_cause(text, expected):
    Path("eyes.txt").write_text(text)
    assert expected in error(dataset=write_folder("faces") | {"eyes": "eyes.txt"}, preprocess="align")


@pytest.mark.parametrize(
    "text",
    [
        "s 1/1.sfi \ts 1/2.sfi \ns 2/1.sfi\n",
        "\ufeffMy gallery of 2020\r\n\r\nPath;Subject\r\ns 1\\1.png;s 1\r\n;\r\nS 1/2.PNG;s 1\r\ns 2/1;s 2\r\n",
        "note,File\nchecked,s 1/1.png\n,s 1/2\n3,s 2/1.png",
        'file\n"s 1/1.png","s 1/2.png"\n# s 2/2.png\n./s 2/1.png',
        "C:\\My faces\\s 1\\1.png\nC:\\My faces\\s 1\\2.png\nC:\\My faces\\s 2\\1.png",
    ],
)
def test_lists_as_people_save_them(text):
    catalogue = DATASETS.parse(write_folder("faces", name="s {s}/{i}.png")).open()
    Path("list.txt").write_bytes(text.encode())
    assert ListReader(catalogue).read(Path("list.txt")) == ("s 1/1.png", "s 1/2.png", "s 2/1.png")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s9/1\ns1/1", r"lacks: s9/1 \(line 1\)"),
        ("s1/1 s9/1.png", "lacks"),
        ("s1/photo 7,s1\ns1/1", "lacks"),
        ("s1/1\nday2/s1/3.jpg", "different places"),
        ("s1/1\ns1/1.png", "more than once"),
        ("\n", "names no image"),
    ],
)
def test_a_list_never_shrinks_silently(text, expected):
    Path("list.txt").write_text(text)
    with pytest.raises(facesub.UserError, match=expected):
        ListReader(DATASETS.parse(write_folder("faces")).open()).read(Path("list.txt"))


@st.composite
def damaged(draw, samples):
    data = bytearray(draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, min(len(data), 300)))
        data[at : at + draw(st.integers(0, 4))] = draw(st.binary(max_size=4))
    return bytes(data[: draw(st.sampled_from([None, None, len(data) // 2, 9]))])


@pytest.mark.filterwarnings("ignore")
@given(damaged([encode(FLAT[0]) for encode in ENCODINGS.values()]))
def test_any_bytes_give_an_image_or_our_own_error(data):
    with suppress(facesub.UserError):
        assert decode(data, "x").pixels.ndim == 2


@given(
    st.lists(st.sampled_from([*',;\t "\n\r\\#|.-\0é', "path", "subject", "s1/1", "1.png", "12", "1e9", "x", "y"])).map(
        "".join
    )
)
def test_any_text_gives_data_or_our_own_error(text):
    catalogue = DATASETS.parse({"kind": "synthetic", "subjects": 2}).open()
    path, names = Path("any.txt"), [face.name for face in catalogue.faces]
    path.write_bytes(text.encode())
    with suppress(facesub.UserError):
        assert set(ListReader(catalogue).read(path)) <= set(names)
    with suppress(facesub.UserError):
        assert all(eyes.shape == (2, 2) for eyes in read_eyes(path, Index(names)).values())
    path.write_bytes(f"path,subject\n{text}".encode())
    with suppress(facesub.UserError):
        assert DATASETS.parse({"kind": "list", "root": "any.txt"}).open().faces


def _containers():
    found = []
    for write in (np.savez, np.savez_compressed):
        write(buffer := io.BytesIO(), images=FLAT[:4], labels=LABELS[:4])
        found.append(buffer.getvalue())
    np.save(buffer := io.BytesIO(), FLAT[:4])
    return [*found, buffer.getvalue()]


@pytest.mark.filterwarnings("ignore")
@given(damaged(_containers()), st.sampled_from(["array", "folder"]))
def test_any_container_gives_data_or_our_own_error(data, kind):
    Path("any.bin").write_bytes(data)
    with suppress(facesub.UserError):
        assert len(contents({"kind": kind, "root": "any.bin"})[0]) == 4


def test_written_synthetic_faces_stay_marked_wherever_they_are_copied(cli):
    cli("data", "synthetic", "drawn", "--set", "subjects=4", "--set", "images_per_subject=5")
    for subject in range(1, 5):
        shutil.copytree(f"drawn/s{subject}", f"copy/s{subject}")
    dataset = {"kind": "folder", "root": "copy", "eyes": "drawn/eyes.txt"}
    study = config(dataset=dataset, preprocess=["align", "mask"])
    assert "synthetic" in cli("run", study, "--no-report").stdout
    assert {row["notes"] for row in rows(Path("results/study/rates.csv"))} == {"synthetic"}
    assert "synthetic copy" in cli("data", "describe", study, "--sheet", "sheet.png").stdout
    assert np.asarray(Image.open("sheet.png")).std() > 30


def test_people_who_share_a_first_name_are_not_merged_and_results_are_not_faces(cli):
    for name, images in zip(["Jo_Lee", "Jo_Wu", "Al_Lee", "Al_Wu"], IMAGES, strict=True):
        write_folder(".", [images], name + "_00{i}.png")
    assert "4 subjects: 'Al_Lee'" in cli("init", ".").stderr
    cli("run", "experiment.yaml", "--set=protocol.repeats=1")
    assert "44 images of 4 subjects" in cli("check", "experiment.yaml").stdout


def test_text_in_an_images_place_is_an_error_and_an_inner_archive_a_note():
    dataset = write_folder(
        "faces", name="subject0{s}.mood{i}", save=lambda path, image: path.write_bytes(encoded(image, "GIF"))
    )
    shutil.make_archive("faces/more", "zip", "faces", "subject01.mood1")
    assert "more.zip" in run(dataset=dataset | {"subject": r"(\d+)"}).notes[0]
    Path("faces/subject01.mood2").write_text("version 1 of a pointer to a large file")
    assert "subject01.mood2 is not an image" in error(dataset=dataset | {"subject": r"(\d+)"})


def test_excluded_images_leave_lists_too():
    dataset = write_folder("top/set", name="s{s}/a [{i}].png") | {"root": "top", "subject": "^([^/]+)/"}
    Path("gallery").write_text("s1/a [1]\ns2/a [1]\ns3/a [1]")
    Path("probes").write_text("s1/a [2].png,s1\ns2/a [2].png,s2\ns3/a [2].png,s3")
    protocol = {"kind": "lists", "gallery": "gallery", "probes": "probes"}
    finished = run(dataset=dataset | {"exclude": ["s1/a [2].png", "s9"]}, protocol=protocol, dimensions=1)
    assert finished.rates()[0]["probes"] == 2
    assert finished.notes == ["Excluding 's1/a [2].png' leaves out 1 file.", "Excluding 's9' leaves out 0 files."]
    assert run(dataset=dataset | {"subjects": ["s1", "s3"]}, protocol=protocol, dimensions=1).rates()[0]["probes"] == 2


def test_an_unlabelled_matlab_array_is_never_scrambled():
    savemat("a.mat", {"images": FLAT.transpose(1, 2, 0)})
    assert_clean({"kind": "array", "root": "a.mat", "images_per_subject": 11})
    assert "'images_along'" in error(dataset={"kind": "array", "root": "a.mat", "images_per_subject": 4})
