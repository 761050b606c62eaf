"""Runs and models stored by a release must open, whole, in every later one. Never regenerate these files."""

import json
from pathlib import Path

import numpy as np
import pytest

import facesub
from tests.support import rows

FIXTURES = Path(__file__).parent / "fixtures" / "format1"
MODELS = sorted(FIXTURES.glob("*.model"))


def test_a_run_of_format_1_opens_whole(cli):
    folder = FIXTURES / "run"
    stored = facesub.load_run(folder)
    as_text = [{key: "" if value is None else str(value) for key, value in row.items()} for row in stored.rates()]
    assert as_text == rows(folder / "rates.csv")
    cli("report", folder, "--format=html", "--out=again")
    assert rows(Path("again/verification.csv")) == rows(folder / "verification.csv")
    assert {"basis.png", "mistakes.png"} <= {path.name for path in Path("again/figures").iterdir()}
    assert "Open-set" in cli("report", folder, "--table=open-set").stdout
    cli("check", folder / "config.yaml")


def test_a_run_of_format_1_is_tested_again_and_keeps_its_earlier_figures(cli):
    folder = FIXTURES / "run"
    tables = [cli("compare", folder, "--format=csv", f"--rank={rank}").stdout for rank in (1, 2)]
    found, stored = rows(tables[0]) + rows(tables[1]), rows(folder / "significance.csv")

    def column(table, test, name):
        return [row[name] for row in table if row["test"] == test]

    for test in ("mcnemar_exact", "corrected_t"):
        for name in ("a", "b", "split", "rank", "probes", "only_a", "only_b"):
            assert column(found, test, name) == column(stored, test, name)
        for name in ("p", "p_adjusted"):
            assert np.double(column(found, test, name)) == pytest.approx(np.double(column(stored, test, name)))
    across_subjects = np.double(column(stored, "corrected_t", "p_subjects"))
    assert np.double(column(found, "subject_t", "p_subjects")) == pytest.approx(across_subjects)
    assert [row["test"] for row in found if row["verdict"]] == ["subject_t"] * 6


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_model_of_format_1_gives_the_same_answers(path):
    with np.load(FIXTURES / "probes.npz") as probes:
        answers = facesub.load_model(path).identify(list(probes["images"]), list(probes["eyes"]), top=1)
    expected = json.loads((FIXTURES / "answers.json").read_text())[path.stem]
    assert [[a.subject, *a.matches[0]] for a in answers] == [
        [*names, pytest.approx(d, rel=1e-3)] for *names, d in expected
    ]


def test_a_newer_format_is_refused_by_name():
    record = json.loads((FIXTURES / "run/run.json").read_text())
    Path("run.json").write_text(json.dumps(record | {"format_version": 99}))
    assert len(MODELS) == 2
    with pytest.raises(facesub.UserError, match="format version 99"):
        facesub.load_run(".")
