"""facesub export --format csu"""

from pathlib import Path

import pytest

import facesub
from facesub.reports.export import csu_names
from tests.support import BASE, write_folder


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["images/00001fa.pgm", "00002fb.tif.bz2", "00003fa", "4.sfi"], ["00001fa", "00002fb", "00003fa", "4"]),
        (["yaleB01/A+000E-10.png", "subject01.happy"], ["A+000E-10", "subject01.happy"]),
        (["s1/1.pgm", "s2/1.pgm"], ["s1%2F1", "s2%2F1"]),
        (["a.png", "A.jpg"], ["a.png", "A.jpg"]),
        (["my photo.png", "-x.png"], ["my%20photo", "%2Dx"]),
    ],
)
def test_csu_names_end_in_sfi_and_stay_distinct(names, expected):
    assert csu_names(names) == [f"{name}.sfi" for name in expected]


def test_files_and_the_lines_in_them_have_the_names_in_csus_lists(cli):
    dataset = write_folder("faces", name="s{s}/0000{s}a{i}.png")
    facesub.run(BASE | {"dataset": dataset, "protocol": {"kind": "first", "gallery_per_subject": 4}}, "a", report=False)
    cli("export", "a", "--format=csu", "--out=csu")
    assert sorted(path.name for path in Path("csu").iterdir()) == [f"0000{s}a5.sfi" for s in range(1, 7)]
    assert Path("csu/00001a5.sfi").read_text().split()[::2] == [f"0000{s}a{i}.sfi" for s in range(1, 7) for i in "1234"]


def test_csus_own_lists_find_every_file_and_line(real, cli):
    lists = {"gallery": str(real("scraps/gallery.srt")), "probes": {"probes": str(real("scraps/probes.srt"))}}
    dataset = {"kind": "folder", "root": str(real("scraps/images")), "subject": r"(\d{5})"}
    config = {"dataset": dataset, "preprocess": {"kind": "resize", "width": 16, "height": 16}}
    facesub.run(BASE | config | {"protocol": {"kind": "lists", **lists}}, "a", report=False)
    cli("export", "a", "--format=csu", "--out=csu")
    gallery = real("scraps/gallery.srt").read_text().split()
    for probe in real("scraps/probes.srt").read_text().split():
        assert Path("csu", probe).read_text().split()[::2] == gallery
