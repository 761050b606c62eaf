import html
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.metrics import roc_curve

import facesub
from facesub.results.verification import Claims
from tests.support import BASE, SMALL, array_set, config, faces, rows, write_folder

NASTY = ["<b>x", "=1+1", "a_b%", "$\\oops{|}#&", "[*]~^", "_José"]


def program(name):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    return name


@pytest.fixture(scope="module")
def nasty(tmp_path_factory):
    """A run whose subjects and labels look like markup, with a sweep, so that every figure is drawn."""
    folder = tmp_path_factory.mktemp("nasty")
    dataset = array_set(faces().reshape(30, 24, 20), np.repeat(NASTY, 5), str(folder / "<i>&.npz"))
    methods = [{"kind": "pca", "label": label, "drop_first": i} for i, label in enumerate(NASTY)]
    facesub.run(
        BASE | {"name": "<u>", "dataset": dataset, "method": methods, "dimensions": [1, 2, 3, 4]}, folder / "run"
    )
    return folder / "run"


def test_every_figure_comes_as_svg_pdf_and_png_with_its_data(nasty):
    charts = ("differences", "dimensions", "cmc", "subjects", "wins", "roc_det")
    data = dict.fromkeys(charts, "csv") | dict.fromkeys(("basis", "reconstructions", "mistakes"), "npz")
    expected = {f"{name}.{kind}" for name in data for kind in ("svg", "pdf", "png", data[name])}
    assert {path.name for path in (nasty / "figures").iterdir()} == expected
    first = rows(nasty / "figures/dimensions.csv")[0]
    assert float(first["rate"]) == pytest.approx(np.mean([float(row["rate"]) for row in rows(nasty / "rates.csv")[:2]]))


def test_users_text_stays_text_in_html_markdown_and_csv(nasty, cli):
    page = (nasty / "report.html").read_text()
    assert not re.search("<[biu]>", page)
    assert all(label in html.unescape(page) for label in NASTY)
    markdown = (nasty / "rates.md").read_text()
    assert "<b>" not in markdown
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines() if line.startswith("|")}) == 1
    commands = [
        ["export"],
        ["export", "--format=bob", "--split=0", "--only=method==1+1,dimensions=2"],
        ["report", "--format=csv"],
        ["compare", "--format=csv"],
    ]
    for table in [*map(rows, nasty.rglob("*.csv")), *(rows(cli(*command, nasty).stdout) for command in commands)]:
        assert table
        assert not any(cell.startswith("=") for row in table for cell in row.values())
    assert "'=1+1" in {row["method"] for row in rows(nasty / "rates.csv")}


def test_the_latex_tables_compile(nasty, cli):
    tables = [
        cli("report", nasty, "--format", "latex", *more).stdout
        for more in ([], ["--best-dimension"], ["--table=verification"])
    ]
    tables.append(cli("compare", nasty, "--format", "latex", "--a=method=a_b%", "--b=method=[*]~^").stdout)
    assert all(words in tables[1] for words in (r"\toprule", r"\textbf{", r"a\_b\%", "Chosen on the probes"))
    Path("t.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}" + "\n".join(tables) + r"\end{document}"
    )
    result = subprocess.run(
        [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "t.tex"], capture_output=True
    )
    assert result.returncode == 0, result.stdout[-800:]


def test_photos_are_announced_and_one_option_leaves_them_out(nasty, cli):
    assert "hold photos" in (nasty / "report.html").read_text()
    cli("run", config(dataset=write_folder("faces")), "--no-photos", "--out", "a")
    cli("report", nasty, "--format", "html", "--no-photos", "--out", "b")
    for folder in (Path("a"), Path("b")):
        assert not {path.stem for path in folder.rglob("*")} & {"pictures", "basis", "mistakes", "reconstructions"}
        assert not re.search("holds? photos|image/jpeg", (folder / "report.html").read_text())


def test_report_merges_runs_and_tests_across_them(cli):
    study = BASE | {"dataset": SMALL | {"subjects": 30}, "protocol": "first"}
    for name, changes in {
        "a": {"dimensions": 1},
        "b": {"method": "lda"},
        "c": {"method": "lda", "dataset": SMALL},
    }.items():
        facesub.run(study | changes, name, report=False)
    weak, strong = (line for line in cli("report", "a", "b").stdout.splitlines() if line.startswith(("| pca", "| lda")))
    assert ("†" in weak, "**" in weak, "†" in strong, "**" in strong) == (True, False, False, True)
    assert [float(row["rate"]) for row in rows(cli("report", "a", "b", "--format=csv").stdout)] == pytest.approx(
        [facesub.load_run(name).rates()[0]["rate"] for name in "ab"]
    )
    apart = cli("report", "a", "c").stdout
    assert "†" not in apart
    assert "**" not in apart


def test_a_sweep_of_hundreds_of_cells_stays_short(cli):
    study = config(
        dataset=SMALL | {"subjects": 20},
        method=["pixels", "pca", "kernel_pca"],
        dimensions={"from": 1, "to": 50},
        metric=["l1", "l2", "cosine"],
    )
    assert len(cli("run", study, "--no-report").stdout.splitlines()) < 200
    assert len(Path("results/study/significance.md").read_text().splitlines()) < 60


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 9]))
def test_roc_and_equal_error_rate_agree_with_scikit_learn(seed, digits):
    rng = np.random.default_rng(seed)
    genuine, impostor = rng.normal(0, 1, 40).round(digits), rng.normal(1.5, 1, 300).round(digits)
    false, true, _ = roc_curve(np.arange(340) < 40, -np.r_[genuine, impostor], drop_intermediate=False)
    claims = Claims.of(genuine, impostor)
    assert set(zip(*claims.roc(), strict=True)) <= set(zip(false, true, strict=True))
    assert np.trapezoid(*claims.roc()[::-1]) == pytest.approx(np.trapezoid(true, false))
    assert claims.equal_error_rate() == pytest.approx(
        brentq(lambda x: 1 - x - np.interp(x, false, true), 0, 1), abs=1e-9
    )
    assert [claims.accept_rate(far) for far in (0.01, 0.1, 1)] == [true[false <= far].max() for far in (0.01, 0.1, 1)]
    assert np.isnan(claims.accept_rate(0.001))


def test_exports_agree_with_the_rates_and_the_verification_tables(cli):
    study = BASE | {"dataset": SMALL | {"subjects": 20}, "protocol": {"kind": "first", "impostors": ["s3", "s7"]}}
    finished = facesub.run(study, "out", report=False)
    outcomes = rows(cli("export", "out").stdout)
    probes, impostors = ([row for row in outcomes if row["impostor"] == flag] for flag in "01")
    assert {row["subject"] for row in impostors} == {"s3", "s7"}
    assert sum(row["subject"] == row["predicted"] for row in probes) == finished.rates()[0]["correct"]

    threshold = sorted(float(row["distance"]) for row in impostors)[3]
    named = np.mean([row["correct"] == "1" and float(row["distance"]) < threshold for row in probes])
    (open_set,) = rows(cli("report", "out", "--table=open-set", "--far=0.25", "--format=csv").stdout)
    assert float(open_set["rate_at_far_0.25"]) == pytest.approx(named)
    assert "Open-set" in Path("out/rates.md").read_text()

    scores = rows(cli("export", "out", "--format=bob").stdout)
    assert len(scores) == (54 + 12) * 18
    false, true, _ = roc_curve(
        [r["probe_subject_id"] == r["bio_ref_subject_id"] for r in scores], [float(r["score"]) for r in scores]
    )
    (verification,) = rows(cli("report", "out", "--table=verification", "--format=csv").stdout)
    assert float(verification["eer"]) == pytest.approx(brentq(lambda x: 1 - x - np.interp(x, false, true), 0, 1))


def test_export_says_when_scores_were_not_kept_and_overwrites_nothing(cli):
    facesub.run(BASE | {"keep_scores": "none"}, "out", report=False)
    assert "keep_scores=all" in cli("export", "out", "--format=csu", "--out=d", fails=True).stderr
    assert not Path("d").exists()
    assert "already exists" in cli("export", "out", "--out=out/rates.csv", fails=True).stderr


def test_the_verdict_names_the_tables_leader_even_at_a_size_that_others_lack(cli):
    weak = {"kind": "pca", "label": "weak", "drop_first": 12, "dimensions": [1, 2, 3, 4]}
    text = cli("run", config(method=["pca", weak], dimensions=[1, 2, 3, 20]), "--no-report").stdout
    assert re.search(r"pca \(20, l2\) has the highest rate, [\d.]+%, with its dimensions chosen on the probes", text)
