"""Every example of the page of common tasks, as a reader would type it."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from benchmarks.snapshots import write_snapshots
from tests.support import ROOT, rows

TASKS = dict(re.findall(r"^## (.+)\n((?:(?!^## ).*\n)+)", (ROOT / "docs/tasks.md").read_text("utf-8"), re.MULTILINE))


def follow(task, cli, monkeypatch):
    """The output of the task's last command."""
    monkeypatch.syspath_prepend(Path.cwd())
    for language, text in re.findall(r"```(\w+)\n(.*?)```", TASKS[task], re.DOTALL):
        if language != "sh":
            Path(text.split()[1]).write_text(text, encoding="utf-8")
            continue
        for line in text.splitlines():
            program, *arguments = shlex.split(line.removeprefix("PYTHONPATH=. "), comments=True)
            if program == "python":
                runpy.run_path(arguments[0])
            else:
                output = cli(*arguments).stdout
    return output


@pytest.fixture(autouse=True)
def _real_data(real, monkeypatch):
    real("models/face_detection_yunet_2023mar.onnx")
    monkeypatch.setenv("FACESUB_DATA", str(real("orl/att_faces.zip").parents[1]))
    yield
    sys.modules.pop("root", None)


def rates(name, method):
    found = rows(Path("results", name, "rates.csv"))
    return [float(row["rate"]) for row in found if row["method"] == method]


def test_every_task_is_tested():
    assert len(TASKS) == 5


def test_my_own_photos(cli, monkeypatch, orl_pixels):
    write_snapshots(Path("photos"), orl_pixels.reshape(40, 10, 112, 92)[:5, :5], size=(448, 296))
    follow("My own photos", cli, monkeypatch)
    assert "eyes: auto" in Path("photos.yaml").read_text()
    assert min(rates("photos", "fused")) >= 0.9


def test_my_own_method(cli, monkeypatch):
    assert "RootPca power=0.25" in follow("My own method", cli, monkeypatch)
    assert min(rates("mine", "RootPca power=0.5")) > 0.9


def test_an_occlusion_study(cli, monkeypatch):
    assert "src" in follow("An occlusion study", cli, monkeypatch)
    assert len(rates("occlusion", "src")) == 5
    assert rates("occlusion", "src")[0] > rates("occlusion", "src")[2]


def test_a_papers_table(cli, monkeypatch):
    follow("A paper's table", cli, monkeypatch)
    assert len(re.findall(r"\\pm", Path("table.tex").read_text())) >= 12


def test_embeddings(cli, monkeypatch):
    text = follow("Embeddings", cli, monkeypatch)
    assert all(words in text for words in ("embeddings: lda", "images: lda"))
    assert "differ in" not in text
