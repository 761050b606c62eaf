"""Run folders: what they hold, that they repeat, and that nothing is ever lost."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import facesub
from facesub.methods import Training
from facesub.methods.eigenspace import Eigenspace
from tests.support import BASE, ROOT, SMALL, command, config, decisions, in_process, rows, run

FIVE = ["pixels", "pca", "lda", "ica", {"kind": "ica", "architecture": 2}, "nmf"]
LONG = {"dataset": SMALL | {"subjects": 16, "width": 32, "height": 40}, "method": FIVE, "protocol": {"repeats": 14}}


def visible(folder):
    return sorted(path.name for path in Path(folder).iterdir() if not path.name.startswith("."))


def test_the_folder_keeps_the_contract(cli):
    result = cli("run", config(method=["pca", "lda"], dimensions=[3, "all"]))
    folder = Path("results/study")
    assert "Rank-1 recognition rate" in result.stdout
    assert "Stored in results/study" in result.stderr
    rates = rows(folder / "rates.csv")
    assert (
        ",".join(rates[0])
        == "method,dimensions,metric,probe_set,subjects,gallery_per_subject,split,probes,correct,rate,notes"
    )
    assert [row["dimensions"] for row in rates][::2] == ["3", "23", "3", "7"]
    assert all(float(row["rate"]) == int(row["correct"]) / 24 for row in rates)
    assert (folder / "significance.csv").read_text().startswith("a,b,probe_set,split,test,only_a,only_b,p,p_adjusted")
    assert cli("compare", folder, "--format", "csv").stdout == (folder / "significance.csv").read_text()
    assert json.loads((folder / "run.json").read_text()).keys() >= {
        "format_version",
        "versions",
        "data",
        "timings",
        "converged",
    }
    for path in folder.rglob("*"):
        if path.suffix in (".md", ".csv", ".yaml", ".json", ".html"):
            assert "synthetic" in path.read_text(), path


def test_the_same_rates_twice_with_any_jobs_and_from_the_stored_config(cli, monkeypatch):
    study = config(method=FIVE, dimensions=[4, 7], metric=["l1", "cosine"], protocol={"subjects": [5, 8], "repeats": 2})
    cli("run", study, "--no-report", "--out", "a", "--jobs", 1)
    alone = {"OPENBLAS_NUM_THREADS": "1", "FACESUB_CACHE": "b-cache"}
    in_process("run", study, "--no-report", "--out", "b", "--jobs", 2, env=alone, check=True)
    monkeypatch.setenv("FACESUB_CACHE", "c-cache")
    cli("run", "a/config.yaml", "--no-report", "--out", "c")
    for name in ("rates.csv", "outcomes.npz", "config.yaml"):
        assert len({Path(folder, name).read_bytes() for folder in "abc"}) == 1


def test_one_pca_serves_every_method_size_and_metric_of_a_split(monkeypatch):
    monkeypatch.setenv("FACESUB_CACHE", "empty")
    made, make = [], Eigenspace.__init__
    monkeypatch.setattr(Eigenspace, "__init__", lambda self, x: made.append(make(self, x)))
    finished = run(method=["pca", "lda", "ica"], dimensions=[2, 3, 4], metric=["l1", "l2"])
    assert len(made) == 2
    assert len(finished.provenance["fits"]) == 2 * (1 + 1 + 3)
    assert decisions(run(method="lda", dimensions=3, metric="l2"))[0]["rank"] == decisions(finished)[18]["rank"]


def test_a_stored_run_opens_as_it_was():
    finished = facesub.run(BASE | {"protocol": {"impostors": 2, "repeats": 2}, "ranks": [1, 3]}, "out")
    loaded = facesub.load_run("out")
    assert (loaded.rates(), decisions(loaded), loaded.config) == (
        finished.rates(),
        decisions(finished),
        finished.config,
    )
    assert (loaded.scores[1] == finished.scores[1]).all()
    assert [strip.captions for strip in loaded.strips] == [strip.captions for strip in finished.strips] != []


def test_a_rerun_keeps_a_different_result_and_anything_a_user_added(cli):
    def rerun(*settings):
        return cli("run", config(), "--no-report", *(f"--set={setting}" for setting in settings)).stderr

    rerun()
    first = Path("results/study/rates.csv").read_text()
    assert "kept" not in rerun()
    assert visible("results") == ["study"]
    assert "kept as results/study.1" in rerun("seed=1")
    assert Path("results/study.1/rates.csv").read_text() == first
    Path("results/study/notes.txt").write_text("mine")
    rerun("seed=1")
    Path("results/study/rates.md").write_text("edited")
    rerun("seed=1")
    assert Path("results/study.2/notes.txt").read_text() == "mine"
    assert Path("results/study.3/rates.md").read_text() == "edited"
    assert len(list(Path("results").iterdir())) == 4


def test_what_is_not_a_run_is_never_touched(cli):
    Path("thesis").mkdir()
    Path("thesis/run.json").write_text('{"format_version": 1}')
    for out in ("thesis", "thesis/run.json", "thesis/run.json/below", "."):
        cli("run", config(), "--out", out, fails=True)
    assert visible("thesis") == ["run.json"]
    assert "not a finished run" in cli("compare", "thesis", fails=True).stderr
    Path("empty").mkdir()
    cli("run", config(), "--no-report", "--out", "empty")


@pytest.fixture(scope="module")
def uninterrupted():
    return [str(row["correct"]) for row in facesub.run(BASE | LONG).rates()]


def correct(folder):
    return [row["correct"] for row in rows(Path(folder, "rates.csv"))]


def wait_for(condition, process):
    deadline = time.monotonic() + 90
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.005)


def started(*arguments):
    """With Ctrl-C enabled, even if the tests run in the background, where it is inherited as ignored."""
    return subprocess.Popen(
        command("run", config(**LONG), "--no-report", *arguments),
        env=os.environ | {"FACESUB_CACHE": "cache"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def some_fits_saved():
    return len(list(Path("cache/fits").glob("*"))) > 5


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_to_the_same_result(blow, uninterrupted):
    with started() as process:
        wait_for(some_fits_saved, process)
        process.send_signal(blow)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert not Path("results/study").exists()
    with started() as process:
        assert "Reusing" in process.communicate()[1]
    assert correct("results/study") == uninterrupted


def test_two_runs_at_once_corrupt_nothing(uninterrupted):
    with started() as one, started() as two:
        assert (one.wait(), two.wait()) == (0, 0)
    assert visible("results") == ["study"]
    assert correct("results/study") == uninterrupted


def test_a_full_disk_leaves_the_earlier_run_and_the_finished_fits(cli, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    cli("run", config(), "--no-report")
    before = Path("results/study/rates.csv").read_text()
    with monkeypatch.context() as patch:
        patch.setattr("facesub.reports.run_folder.save_csv", full)
        assert "No space left" in cli("run", config(seed=7), fails=True).stderr
    assert [path.name for path in Path("results").iterdir()] == ["study"]
    assert Path("results/study/rates.csv").read_text() == before
    monkeypatch.setattr(Training, "eigenspace", None)
    assert "Reusing 2 of 2" in cli("run", config(seed=7)).stderr


def test_a_fit_that_cannot_fit_is_refused_before_the_images_are_read():
    study = config(
        dataset={"kind": "synthetic", "subjects": 3000, "width": 120, "height": 120},
        protocol={"gallery_per_subject": 8},
    )
    resource = pytest.importorskip("resource")
    result = in_process("run", study, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)))
    assert "fitting 'pca' on 24,000 images would need about" in result.stderr
    assert "Reading images" not in result.stderr


def test_help_imports_nothing_heavy():
    code = "import sys, facesub.cli; print(sorted({'numpy', 'pydantic', 'yaml'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_a_built_wheel_runs_outside_the_checkout():
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()], cwd=ROOT, check=True)
    shutil.unpack_archive(next(Path().glob("*.whl")), "site", "zip")
    env = {"PYTHONPATH": str(Path("site").absolute())}
    where = subprocess.run(
        [sys.executable, "-c", "import facesub; print(facesub.__file__)"],
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    assert where.stdout.startswith(env["PYTHONPATH"])
    assert "Rank-1" in in_process("run", config(), env=env, check=True).stdout
    assert Path("results/study/report.html").exists()


def test_a_rerun_without_the_report_keeps_the_report(cli):
    cli("run", config())
    cli("run", config(), "--no-report")
    assert Path("results/study.1/report.html").exists()
