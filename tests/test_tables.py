"""facesub report: the papers' table, rates by attribute, and tables of many conditions."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

import facesub
from facesub.core.document import as_text
from facesub.reports.attributes import attribute_rows, attribute_tables
from facesub.reports.rates import rate_tables
from facesub.reports.study import Study
from facesub.reports.verdicts import details
from tests.outcomes import written
from tests.support import BASE, SMALL, config, rows, run, write_folder

SWEEP = {
    "method": ["pca", "lda"],
    "dimensions": [1, 2, 3, 5],
    "protocol": {"gallery_per_subject": [3, 2], "repeats": 3},
}


@pytest.fixture(scope="module")
def two_sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    photos = {"dataset": write_folder(folder / "<b>&_"), "preprocess": "equalize"}
    for name, changes in {"drawn": {}, "photos": photos}.items():
        facesub.run(BASE | SWEEP | changes, folder / name, report=False)
    return [folder / "drawn", folder / "photos"]


def test_the_papers_table_has_each_methods_best_mean_by_data_set_and_gallery_size(cli, two_sets):
    text = cli("report", *two_sets, "--table=paper").stdout
    header, _, *body = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in re.findall(r"(?m)^\|.*", text))
    assert [title.split(", ")[-1] for title in header[2:]] == ["2 per subject", "3 per subject"] * 2
    assert [row[0] for row in body] == ["pca", "lda"]
    for method, _, *cells in body:
        expected = []
        for folder in two_sets:
            for size in "23":
                own = [
                    r for r in rows(folder / "rates.csv") if (r["method"], r["gallery_per_subject"]) == (method, size)
                ]
                rates = (100 + 1e-9) * np.double([r["rate"] for r in own]).reshape(4, 3)  # halves round up
                best = rates.mean(axis=1).round(9).argmax()
                expected.append(
                    f"{rates[best].mean():.2f} ± {rates[best].std(ddof=1):.2f} ({own[3 * best]['dimensions']})‡"
                )
        assert [cell.replace("†", "") for cell in cells] == expected
    assert "‡ Chosen on the probes" in text
    assert "options of pca, lda differ between the data sets" in text


def test_the_papers_table_comes_in_every_format(cli, two_sets):
    forms = {
        form: cli("report", *two_sets, "--table=paper", f"--format={form}").stdout for form in ("csv", "html", "text")
    }
    assert len(rows(forms["csv"])) == forms["html"].count("‡<") == forms["text"].count("‡") - 1 == 8
    assert all("chosen on the probes" in row["notes"] for row in rows(forms["csv"]))
    assert {(row["run"], row["data"]) for row in rows(forms["csv"])} == {
        ("drawn", "synthetic faces"),
        ("photos", "<b>&_"),
    }
    assert "<b>" not in forms["html"]
    assert forms["html"].count('colspan="2"') == 3


def test_the_papers_table_compiles(cli, two_sets):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    table = cli("report", *two_sets, "--table=paper", "--format=latex").stdout
    assert r"\cmidrule(lr){3-4} \cmidrule(lr){5-6}" in table
    Path("t.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}" + table + r"\end{document}"
    )
    result = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"], capture_output=True)
    assert result.returncode == 0, result.stdout[-800:]


def test_two_pipelines_on_one_data_set_never_share_a_row(cli):
    facesub.run(BASE, "a", report=False)
    facesub.run(BASE | {"preprocess": "equalize", "protocol": {"gallery_per_subject": 4}}, "b", report=False)
    for table in ("rates", "paper"):
        assert re.findall(r"(?m)^\| (\w: pca)", cli("report", "a", "b", "--table", table).stdout) == [
            "a: pca",
            "b: pca",
        ]


def test_rates_by_attribute_count_the_probes_with_each_value():
    finished = written(a=["+x+ ++x +xx xx+"], b=["+++ +++ +++ ++x"])
    pose = ["gallery"] * 4 + ["+15", "-30", ""] * 4
    study = Study.of(replace(finished, data=replace(finished.data, attributes={"pose": pose, "site": ["x"] * 16})))
    found = [row for row in attribute_rows(study) if row["method"] == "a"]
    assert [(r["attribute"], r["value"], r["probes"], r["rate"]) for r in found] == [
        ("pose", "-30", 4, 0.25),
        ("pose", "+15", 4, 0.75),
        ("pose", "", 4, 0.5),
    ]
    assert (found[0]["low"], found[0]["high"]) == pytest.approx(proportion_confint(1, 4, method="wilson"))
    (table,) = attribute_tables(study)
    assert table.header == ["pose", "Images", "a (9, l2)", "b (9, l2)"]
    assert table.rows[2] == ["(none)", "4", "50.00 (15.0–85.0)", "75.00 (30.1–95.4)"]
    (whole,) = (row for row in attribute_rows(study, ["site"]) if row["method"] == "a")
    assert (whole["low"], whole["high"]) == study.interval(study.entries[0])


def test_report_by_attribute(cli):
    dataset = write_folder("faces") | {"attributes": r"/(?P<shot>\d)"}
    facesub.run(BASE | {"dataset": dataset, "dimensions": [1, 2, 3, 4], "protocol": {"repeats": 3}}, "a", report=False)
    found = rows(cli("report", "a", "--by=shot", "--only=dimensions=2", "--format=csv").stdout)
    outcomes = rows(cli("export", "a", "--only=dimensions=2").stdout)
    assert [row["value"] for row in found] == list("12345")
    for row in found:
        own = [o for o in outcomes if f"/{row['value']}." in o["probe"]]
        by_split = [np.mean([o["correct"] == "1" for o in own if o["split"] == s]) for s in {o["split"] for o in own}]
        assert float(row["low"]) <= float(row["rate"]) == pytest.approx(np.mean(by_split))
    for form in ("text", "markdown", "latex", "html"):
        text = cli("report", "a", "--by=shot", f"--format={form}").stdout
        assert all(words in text for words in ("by shot; 3 gallery images per subject", "Chosen on the probes"))
    assert "Did you mean 'shot'" in cli("report", "a", "--by=shots", fails=True).stderr
    assert "does not go with" in cli("report", "a", "--by=shot", "--table=paper", fails=True).stderr
    facesub.run(BASE, "plain", report=False)
    assert "dataset.attributes" in cli("report", "plain", "--by=shot", fails=True).stderr


def test_many_conditions_run_down_the_page():
    protocol = {"gallery_per_subject": [2, 3, 4, 5], "subjects": [4, 5, 6, 7, 8], "repeats": 1}
    study = Study.of(run(protocol=protocol, dimensions=[1, 2, 3], metric=["l1", "l2"]))
    tables = rate_tables(study)
    assert [(len(table.rows), len(table.header)) for table in tables] == [(20, 4), (20, 4)]
    assert max(len(line) for line in as_text(tables).splitlines() if "(%)" not in line) <= 120
    entry = study.entries[-1]
    assert (tables[1].header[-1], tables[1].rows[-1][0]) == (entry.name, "8 subjects, 5 per subject")
    assert float(tables[1].rows[-1][-1].split()[0]) == pytest.approx(100 * entry.rate(), abs=0.006)


@pytest.mark.parametrize(
    ("protocol", "words"),
    [
        ("random", "3 gallery images per subject"),
        ({"gallery_per_subject": 1}, "1 gallery image per subject"),
        ({"kind": "kfold", "folds": 4}, "36 gallery images of 8 subjects"),
    ],
)
def test_every_table_gives_the_gallery_size(protocol, words):
    study = Study.of(run(dataset=SMALL, protocol=protocol, metric=["l1", "l2"]))
    assert all(words in table.caption for table in [*rate_tables(study), *details(study.comparisons)])


def test_summaries_carry_the_further_axes_and_tell_many_probe_sets_together(cli):
    changes = {"method": {"kind": "pca", "vary": {"drop_first": [0, 3]}}, "protocol": "first"}
    perturb = {"kind": "pixel_noise", "share": [level / 20 for level in range(1, 21)]}
    text = cli("run", config(**changes, perturb=perturb), "--no-report", "--out=varied").stdout
    assert 0 < text.count("has the highest rate") <= 4
    assert len(re.findall(r"(?m)^probes\S* +\d", text)) == 21
    facesub.run(BASE | {"protocol": "first", "method": "lda"}, "plain", report=False)
    for table in ("rates", "paper", "verification"):
        found = rows(cli("report", "plain", "varied", f"--table={table}", "--format=csv").stdout)
        axes = [[row[axis] for axis in ("method", "drop_first", "perturbation", "level")] for row in found]
        assert ["lda", "", "", ""] in axes
        assert ["pca drop_first=3", "3", "pixel_noise", "0.05"] in axes
