"""report.html as its reader meets it, in a browser, and the files that go with it."""

import base64
import html
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

import facesub
from facesub.reports import prose
from facesub.reports.methods_paragraph import methods_paragraph
from facesub.reports.page import write_page
from facesub.reports.study import Study
from facesub.results.private import without_folders
from tests.support import BASE, ROOT, SMALL, array_set, config, faces, rows

CHINESE, HINDI = "特征脸方法", "हिन्दी विधि"
LONG = "a label that goes on for much longer than any legend or axis would like it to"
MARKUP = "</script><img src=x onerror=alert(1)>"
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Five conditions with other dimensions in each, strangers, an iterative method and awkward labels."""
    out = tmp_path_factory.mktemp("page") / "run"
    methods = [
        {"kind": "lda", "label": CHINESE, "dimensions": "all"},
        {"kind": "pca", "label": HINDI},
        {"kind": "nmf", "label": LONG},
        {"kind": "pca", "label": MARKUP, "dimensions": 1},
    ]
    protocol = {"gallery_per_subject": 3, "repeats": 2, "subjects": [5, 6, 7, 9, 12], "impostors": 4}
    facesub.run({"dataset": SMALL | {"subjects": 16}, "protocol": protocol, "method": methods, "dimensions": 3}, out)
    return out


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture(scope="module")
def opened(browser, folder, tmp_path_factory):
    """The page, away from its folder, with whatever it logged or asked for."""
    alone = Path(shutil.copy(folder / "report.html", tmp_path_factory.mktemp("alone")))
    page, events = browser.new_page(viewport={"width": 1280, "height": 800}), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(str(event)))
    page.on("request", lambda request: request.url.startswith(("data:", alone.as_uri())) or events.append(request.url))
    page.goto(alone.as_uri())
    page.wait_for_selector("body.drawn")
    yield page
    assert events == []


def words(path):
    """A page's text."""
    body = re.sub(r"<(script|style).*?</\1>", "", Path(path).read_text("utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def drawn(run, name="page", **options):
    Path(name).mkdir()
    write_page(Study.of(run), Path(name), **options)
    return words(f"{name}/report.html")


def resized(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }")


@pytest.mark.parametrize("width", [390, 1920])
def test_charts_fit_with_every_label_whole_and_readable(opened, width):
    opened.eval_on_selector_all("details", "folds => folds.forEach(fold => fold.open = true)")
    resized(opened, width)
    assert opened.evaluate("document.documentElement.scrollWidth") <= width
    texts = opened.eval_on_selector_all(
        ".chart text",
        """texts => texts.filter(text => text.textContent).map(text => {
            const box = text.getBoundingClientRect(), chart = text.closest('.chart').getBoundingClientRect();
            const size = parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a;
            return [text.textContent, size, box.left >= chart.left - 1 && box.right <= chart.right + 1];
        })""",
    )
    opened.eval_on_selector_all("details", "folds => folds.forEach(fold => fold.open = false)")
    assert min(size for _, size, _ in texts) >= 12
    assert [text for text, _, inside in texts if not inside] == []
    unspaced = {text.replace(" ", "") for text, _, _ in texts}
    assert {label.replace(" ", "") for label in (HINDI, LONG, MARKUP)} <= unspaced


def test_the_first_screen_has_the_leader_and_its_margin(opened, folder):
    rates = {}
    for row in rows(folder / "rates.csv"):
        if row["subjects"] == "12":
            rates.setdefault(row["method"], []).append(100 * float(row["rate"]))
    (best, leader), (second, rival) = sorted(((np.mean(v), k) for k, v in rates.items()), reverse=True)[:2]
    resized(opened, 390)
    lead = opened.locator(".lead").first
    assert lead.bounding_box()["y"] + lead.bounding_box()["height"] < 800
    assert lead.inner_text().startswith(f"With 12 subjects, {leader}")
    assert f"{best:.2f}%" in lead.inner_text()
    assert f"{best - second:.2f} points ahead of {rival}" in lead.inner_text()


def test_values_show_on_focus_and_on_hover(opened, folder):
    resized(opened, 1280)
    first, second = rows(folder / "figures/cmc.csv")[:2]
    opened.keyboard.press("Tab")
    opened.focus("#figure-cmc .chart")
    assert opened.inner_text("#tip").endswith(f"rank 1: {100 * float(first['rate']):.2f}%")
    opened.keyboard.press("ArrowRight")
    assert opened.inner_text("#tip").endswith(f"rank 2: {100 * float(second['rate']):.2f}%")
    opened.keyboard.press("Escape")
    assert opened.inner_text("#tip") == ""
    opened.locator("#figure-differences .values path").nth(1).hover()
    assert f"+{100 * float(rows(folder / 'figures/differences.csv')[1]['difference']):.2f} points" in opened.inner_text(
        "#tip"
    )


def test_a_method_has_one_colour_in_every_chart(opened):
    pairs = opened.eval_on_selector_all(
        ".chart .mark-line path",
        "lines => lines.map(l => [l.__data__.mark.group.datum.name, l.getAttribute('stroke')])",
    )
    colours = {(name.partition(" (")[0], colour) for name, colour in pairs}
    assert len(colours) == len(dict(colours)) == len({colour for _, colour in colours}) == 4


def test_downloads_are_the_files_and_the_tables(opened, folder):
    links = dict(opened.eval_on_selector_all("figure a", "links => links.map(a => [a.download, a.href])"))
    files = [path for path in (folder / "figures").iterdir() if path.suffix in (".svg", ".pdf")]
    assert {name: base64.b64decode(link.partition(",")[2]) for name, link in links.items()} == {
        path.name: path.read_bytes() for path in files
    }
    assert {"convergence.svg", "open_set.pdf", "basis.svg"} <= links.keys()
    with opened.expect_download() as download:
        opened.locator(".table a", has_text="CSV").first.click()
    table = rows(Path(download.value.path()).read_text("utf-8-sig"))
    assert [row["Method"] for row in table] == [CHINESE, HINDI, LONG, MARKUP]
    assert opened.locator(".table a", has_text="LaTeX").count() == opened.locator("table").count()


def test_the_latex_downloads_compile(cli):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    cli("run", config(method=["pca", {"kind": "nmf", "label": "a_b%"}]), "--out=out", "--no-photos")
    links = re.findall(r'href="data:application/x-tex[^,]*,([^"]*)', Path("out/report.html").read_text("utf-8"))
    assert len(links) > 5
    tables = "\\clearpage\n".join(unquote(html.unescape(link)) for link in links)
    which = next(table for table in tables.split("\\clearpage") if "Right only by" in table).partition("midrule")[2]
    assert 40 < max(map(len, which.splitlines())) < 120
    source = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + tables + r"\end{document}"
    Path("t.tex").write_text(source, encoding="utf-8")
    result = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"], capture_output=True)
    assert result.returncode == 0, result.stdout[-800:]


def test_a_table_that_scrolls_says_so_and_dark_charts_have_light_text(opened):
    resized(opened, 390)
    assert "scrolls sideways" in opened.locator(".table").first.inner_text()
    opened.emulate_media(color_scheme="dark")
    fill = opened.eval_on_selector("#figure-cmc text:not(:empty)", "text => getComputedStyle(text).fill")
    opened.emulate_media(color_scheme="light")
    assert min(map(int, re.findall(r"\d+", fill))) > 200


def test_paper_has_the_folded_tables_and_the_charts(opened):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    assert "Holm's p" not in opened.inner_text("main")
    opened.pdf(path="page.pdf")
    text = subprocess.run(["pdftotext", "-raw", "page.pdf", "-"], capture_output=True, encoding="utf-8").stdout
    assert "Verdict A" in " ".join(text.split())
    assert text.count("Lead in percentage points") == 5


def test_no_condition_is_dropped_and_legends_name_the_dimensions_used(folder):
    for name in ("cmc", "open_set", "differences"):
        assert {row["subjects"] for row in rows(folder / f"figures/{name}.csv")} == {"5", "6", "7", "9", "12"}
    texts = ["".join(text.itertext()) for text in ElementTree.parse(folder / "figures/cmc.svg").iterfind(".//{*}text")]
    assert f"{CHINESE}(4/5/6/8/11,l2)" in [text.replace(" ", "") for text in texts]
    assert len([text for text in texts if text.endswith(" subjects")]) == 5


def test_pdfs_have_glyphs_for_chinese_and_hindi_beside_latin(folder):
    if not shutil.which("pdffonts") or not shutil.which("fc-list"):
        pytest.skip("needs pdffonts and fc-list")
    if b"NotoSansDevanagari" not in subprocess.run(["fc-list"], capture_output=True).stdout:
        pytest.skip("needs the Noto fonts")
    fonts = subprocess.run(["pdffonts", folder / "figures/cmc.pdf"], capture_output=True, text=True).stdout
    assert "Devanagari" in fonts
    assert "CJK" in fonts


def test_subjects_csv_agrees_with_the_exported_outcomes(folder, cli):
    def place(row):
        return row["method"], row["subjects"], row["subject"]

    outcomes = [row for row in rows(cli("export", folder).stdout) if row["impostor"] == "0"]
    found = rows(folder / "subjects.csv")
    assert {place(row): int(row["probes"]) for row in found} == Counter(map(place, outcomes))
    wrong = [row for row in outcomes if row["correct"] == "0"]
    assert len(wrong) > 50
    for row in found:
        taken = Counter(other["predicted"] for other in wrong if place(other) == place(row))
        assert int(row["errors"]) == taken.total()
        assert int(row["taken_for_count"]) == taken[row["taken_for"]] == max(taken.values(), default=0)


def test_the_page_follows_only_and_far(folder, cli):
    cli("report", folder, "--format=html", f"--only=method={HINDI},subjects=12", "--far=0.25", "--out=part")
    text = words("part/report.html")
    assert not any(label in text for label in (CHINESE, LONG, "9 subjects", "0.1%"))
    assert "shows 1 of the run's 20 results" in text
    assert text.count("at 25% FAR") == 2


def test_html_goes_where_out_says(folder, cli):
    cli("report", folder, "--format=html", f"--only=method={HINDI},subjects=12", "--out=alone.html")
    assert "shows 1 of the run's 20 results" in words("alone.html")
    cli("report", folder, "--format=html", "--table=paper", "--out=paper")
    cli("report", folder, "--format=html", "--table=paper", "--out=paper.html")
    assert Path("paper/report.html").read_bytes() == Path("paper.html").read_bytes()
    assert sorted(path.name for path in Path.cwd().iterdir()) == ["alone.html", "paper", "paper.html"]
    assert "<table>" in cli("report", folder, folder, "--format=html", f"--only=method={HINDI}").stdout


def test_a_perfect_run_gets_sentences_and_no_folder_is_named(tmp_path):
    images = np.repeat(faces()[:, :1], 4, axis=1) + np.random.default_rng(0).normal(0, 9, (6, 4, 24, 20))
    dataset = array_set(images.reshape(24, 24, 20), np.repeat(list("abcdef"), 4), str(tmp_path / "set.npz"))
    run = facesub.run({"dataset": dataset, "protocol": "first", "method": ["pca", "pixels"]})
    notes = [f"Left out {tmp_path / 'my photos' / 'x.png'}."]
    text = drawn(replace(run, notes=run.notes + notes))
    assert all(said in text for said in ("level with", "every probe was named correctly", "so there is no curve"))
    assert not Path("page/figures/roc_det.svg").exists()
    assert text.index("The corners of the images alone") < text.index("Which method is best?")
    assert "Left out x.png." in text
    assert "FERET" not in text
    assert tmp_path.name not in Path("page/report.html").read_text("utf-8")


def test_a_run_is_kept_if_its_figures_cannot_be_drawn(cli, monkeypatch):
    Path("vl_convert.py").write_text("raise MemoryError")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    assert "vl-convert stopped" in cli("run", config(), "--out=out").stderr
    assert "Rate against rank" in words("out/report.html")
    assert {path.suffix for path in Path("out/figures").iterdir()} == {".csv", ".npz"}


def test_time_and_convergence_come_from_the_fits():
    run = facesub.run(BASE)
    first, second = run.provenance["fits"]
    traced = first | {"seconds": 1, "reused": False, "iterations": 9, "curve": [[0, 8.0], [4, 3.0], [9, 2.5]]}
    fits = [traced, second | {"seconds": 2, "iterations": 21, "converged": False, "reused": True}]
    text = drawn(replace(run, provenance=run.provenance | {"fits": fits}))
    assert "pca 2 1.500 3.000 15 1 of 2" in text
    assert "The cache supplied 1 fit" in text
    assert [row["objective"] for row in rows(Path("page/figures/convergence.csv"))] == ["8.0", "3.0", "2.5"]


def test_rates_are_drawn_against_levels_and_varied_options():
    swept = {"method": {"kind": "pca", "vary": {"drop_first": [3, 0, 1]}}, "perturb": {"kind": "blur", "sigma": [1, 4]}}
    run = facesub.run(BASE | swept, "page")
    means = {}
    for row in run.rates():
        means.setdefault((row["method"], row["probe_set"]), []).append(row["rate"])
    expected = {key: pytest.approx(np.mean(rates)) for key, rates in means.items()}
    for name, axis, order in (
        ("perturbations", "level", ["", "1.0", "4.0"]),
        ("vary_drop_first", "drop_first", [*"013"]),
    ):
        found = rows(Path(f"page/figures/{name}.csv"))
        assert {(row["method"], row["probe_set"]): float(row["rate"]) for row in found} == expected
        assert [row[axis] for row in found[:3]] == order
    assert Path("page/figures/perturbation_samples.pdf").exists()
    drawn(run, "plain", photos=False)
    assert "image/jpeg" not in Path("plain/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/ann/My Faces/s1/2.png", "2.png"),
        (r"Read C:\Users\Ann Lee\faces\a.png and \\server\share\b.png.", "Read a.png and b.png."),
        ("In '/data/a.srt' and /data/b/c.srt: s1/2.png, 3 / 4", "In 'a.srt' and c.srt: s1/2.png, 3 / 4"),
        ("Dropped /data/a.png and s1/2.png", "Dropped a.png and s1/2.png"),
        ("See https://example.org/a/b", "See https://example.org/a/b"),
    ],
)
def test_paths_lose_their_folders(text, expected):
    assert without_folders(text) == expected


def test_the_methods_paragraph_is_prose_and_names_the_test():
    tuned = {"kind": "lda", "tune": {"shrinkage": [0.1, 0.5]}, "preprocess": "equalize"}
    text = methods_paragraph(Study.of(facesub.run(BASE | {"method": ["pca", tuned], "dimensions": 4})))
    assert "In each of 2 splits, 3 images of each subject drawn at random served for training" in text
    assert "after histogram equalisation, with the shrinkage (0.1 or 0.5) chosen by cross-validation" in text
    assert "Each was tested at 4 dimensions, with Euclidean distance." in text
    assert "at the 5% level by facesub's subject-level t-test." in text
    assert not re.search(r"[\[\]{}_]", text)


@pytest.mark.parametrize(("images", "ran", "idle"), [(1, "L1", "Euclidean"), (2, "Euclidean", "L1")])
def test_the_methods_paragraph_describes_the_fusion_that_ran(images, ran, idle):
    def fusion(metric):
        return {"kind": "fusion", "of": [{"kind": kind, "metric": metric} for kind in ("pca", "pixels")]}

    method = fusion("l2") | {"one_image": fusion("l1")}
    run = facesub.run(BASE | {"method": method, "dimensions": 4, "protocol": {"gallery_per_subject": images}})
    assert ran in methods_paragraph(Study.of(run))
    assert idle not in methods_paragraph(Study.of(run))


def test_a_step_that_a_dotted_key_sweeps_is_described_as_typed():
    method = {"kind": "pca", "preprocess": "Gabor", "tune": {"preprocess.0.scales": [2, 3]}}
    text = methods_paragraph(Study.of(facesub.run(BASE | {"method": method, "protocol": "first"})))
    assert "after Gabor magnitudes, with the scales of step 1 (2 or 3) chosen" in text


def test_every_shipped_method_has_words_and_unknown_kinds_keep_their_names():
    for path in (ROOT / "configs").glob("*.yaml"):
        for kind in re.findall(r"kind: (\w+)", yaml.safe_dump(yaml.safe_load(path.read_text())["method"])):
            assert prose.method_phrase({"kind": kind}) != kind.replace("_", " "), path.name
    unknown = {"kind": "wiener_filter", "noise_level": 0.5, "table": "/home/ann/t.csv"}
    assert prose.phrase(unknown) == "wiener filter (noise level 0.5, table t.csv)"
