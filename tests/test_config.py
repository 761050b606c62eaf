import json
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import facesub
from facesub.experiment.config.loading import gather, located, validate
from facesub.experiment.config.model import Config
from tests.support import ROOT, config, error, rows, run, write_folder

CONFIGS = sorted((ROOT / "configs").glob("*.yaml"))


def load(text, *settings, name="c.yaml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    source = gather(name, None, settings)
    with located(source):
        return validate(source)


def complaint(text, *settings):
    with pytest.raises(facesub.UserError) as caught:
        load(text, *settings)
    return str(caught.value)


def test_all_problems_come_at_once_with_line_and_nearest_key():
    text = complaint(
        "dataset: orl\nmetrik: l1\nprotocol:\n  kind: random\n  repeets: 3\n"
        "method:\n  - pca\n  - kind: lda\n    shrinkage: 7\n  - nmff\ndimensions: many\nseed: 1\nseed: 2\n"
    )
    for expected in (
        "6 problems",
        "c.yaml:2: metrik: unknown key 'metrik'. Did you mean 'metric'?",
        "c.yaml:5: protocol.repeets: unknown key 'repeets'. Did you mean 'repeats'?",
        "c.yaml:9: method.shrinkage: expected a number from 0 to 1, or 'auto', found '7'.",
        "c.yaml:10: method: unknown method 'nmff'. Did you mean 'nmf'?",
        "c.yaml:11: dimensions: expected a whole number of at least 1, 'all' or 'auto', found 'many'.",
        "c.yaml:13: the key 'seed' is repeated (first on line 12)",
    ):
        assert expected in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "a config is a set of"),
        ("method: pca", "the key 'dataset' is required"),
        ("dataset: orl\nmethod:\n\t- pca", "c.yaml:3: not valid YAML"),
        ('dataset: {kind: folder, root: "C:\\Users"}', "backslashes"),
        ("dataset: {kind: folder, root: x, exclude: *.bad}", "in quotes"),
        ("dataset: !!python/object/apply:os.getcwd []", "Python tags"),
        ("dataset: orl\n---\ndataset: orl", "second YAML document"),
        ("dataset: orl\nname: ../up", "cannot be a folder's name"),
        ("dataset: orl\nmethod: []", "at least 1"),
        ("dataset: orl\nmetric: []", "the list is empty"),
        ("dataset: orl\ndimensions: {from: 9, to: 4}", "is empty"),
        ("dataset: orl\ndimensions: 2.5", "whole number"),
        ("dataset: orl\nprotocol: {subjects: [00012, 00013]}", "dataset.subjects"),
        ("dataset: orl\nmethod: {kind: lda, tune: {shrinkge: [0.1]}}", "Did you mean 'shrinkage'"),
        ("dataset: orl\nmethod: {kind: ica, checkpoint: best_on_probes}", "solver: schedule"),
        ("dataset: orl\nmethod: {kind: nmf, tolerance: .nan}", "expected a number"),
        ("dataset: {kind: folder, root: x, subject: 's.*'}", "needs a group"),
        ("dataset: orl".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_config_names_the_cause(text, expected):
    assert expected in complaint(text)


def test_yaml_traps():
    found = load(
        "dataset: {kind: folder, root: x, subjects: [00012, no, 1e3, 1:30]}\nname: 007\nseed: 010\n"
        "method: [{kind: lda, shrinkage: 1e-3, label: off},\n"
        "  {kind: custom, class: a.B, options: {g: 1e-3, n: no, q: '1'}}]"
    )
    assert found.dataset.subjects == ("00012", "no", "1e3", "1:30")
    assert (found.name, found.seed, found.method[0].recipes[0].shrinkage, found.method[0].recipes[0].label) == (
        "007",
        10,
        0.001,
        "off",
    )
    assert found.method[1].recipes[0].options == {"g": 0.001, "n": "no", "q": "1"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffdataset: orl\r\n\r\nmethod: lda\r\nmetric: l1\r\ndimensions: [4, 6]\r\n",
        "Dataset: ORL\nMethod: {Kind: LDA}\nMETRIC: [L1]\ndimensions: {from: 4, to: 7, step: 2}",
        "---\n# title\ndataset: {<<: {kind: orl}}\nmethod: [lda]\nmetric: 'l1'\ndimensions: ['4', 6, 6]\n"
        "preprocess:\n...\n",
    ],
)
def test_other_spellings_give_the_same_config(text):
    assert load(text).spelled_out() == load("dataset: orl\nmethod: lda\nmetric: l1\ndimensions: [4, 6]").spelled_out()


def test_paths_are_relative_to_the_config_and_settings_to_the_shell():
    text = "dataset: {kind: folder, root: ..\\faces\\a b, eyes: eyes.txt}"
    found = load(text, "dataset.eyes=here.txt", name="configs/c.yaml")
    assert (found.dataset.root, found.dataset.eyes) == (Path.cwd() / "faces/a b", Path.cwd() / "here.txt")


def test_a_setting_picks_methods_by_their_labels():
    text = "dataset: orl\nmethod: [{kind: lda, label: mine, shrinkage: 0.2}, {kind: pca, label: pca, drop_first: 1}]"
    mine, plain = (family.recipes[0] for family in load(text, "method=[mine, pca]").method)
    assert (mine.shrinkage, plain.drop_first) == (0.2, 0)


def test_settings_take_dotted_keys():
    text = "dataset: synthetic\nmethod: [pca, lda]"
    found = load(text, "dataset.subjects=7", "protocol.repeats=3", "method.1.shrinkage=0.2", "metric=[l1, l2]")
    assert (found.dataset.subjects, found.protocol.repeats, found.method[1].recipes[0].shrinkage) == (7, 3, 0.2)
    assert found.metric == ("l1", "l2")
    assert "method.0.shrinkage" in complaint(text, "method.shrinkage=0.2")
    assert "--set protocol.repeat: protocol.repeat: unknown key" in complaint(text, "protocol.repeat=3")
    assert "KEY=VALUE" in complaint(text, "seed")
    assert load("dataset: feret", "protocol.training=300").protocol.training == 300


@pytest.mark.parametrize(
    "text",
    [
        "dataset: orl\n# " + "x" * 2_000_000,
        "dataset: " + "[" * 100_000,
        "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 8}]\n" for i in range(15)),
        "a: &a [*a]",
        "a: &a {<<: *a}",
        "dataset: orl\ndimensions: {from: 1, to: 999999999}",
        "dataset: {kind: synthetic, subjects: 99999999}",
    ],
    ids=["size", "depth", "aliases", "cycle", "merge cycle", "range", "images"],
)
def test_input_past_a_limit_is_refused(text):
    assert "limit" in complaint(text)


def test_a_sweep_past_the_limit_is_refused_before_the_data_is_looked_for():
    text = error(dataset={"kind": "folder", "root": "absent"}, dimensions={"from": 1, "to": 3000}, metric=["l1", "l2"])
    assert "6,000 cells; the limit is 5,000" in text
    assert "absent" not in text


_WORDS = [
    "dataset",
    "method",
    "protocol",
    "preprocess",
    "dimensions",
    "metric",
    "kind",
    "root",
    "of",
    "tune",
    "from",
    "to",
]
_WORDS += [
    "orl",
    "feret",
    "lda",
    "fusion",
    "resize",
    "lists",
    "probes",
    "subjects",
    "1",
    "-1",
    "",
    "~",
    "all",
    "published",
]
_TREES = st.recursive(
    st.sampled_from(_WORDS) | st.none() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_WORDS), inner, max_size=4),
)


@given(st.one_of(st.binary(), st.text("ab:-[]{}&*!<,'\"\\ \n#|>?%"), _TREES.map(yaml.safe_dump)), st.booleans())
def test_any_text_gives_a_config_or_our_own_error(text, with_dataset):
    with suppress(facesub.UserError):
        assert isinstance(load(text, *["dataset=orl"] * with_dataset), Config)


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_shipped_configs_fit_the_schema_and_survive_being_spelled_out(path, cli):
    schema = json.loads(cli("schema").stdout)
    spelled = validate(gather(path)).spelled_out()
    for data in (yaml.safe_load(path.read_text()), spelled):
        jsonschema.validate(data, schema)
    assert load(yaml.safe_dump(spelled)).spelled_out() == spelled
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spelled | {"method": {"kind": "pca", "shrinkage": 1}}, schema)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"method": "lda", "dimensions": 8}, "8 subjects allow at most 7 LDA dimensions"),
        ({"dimensions": 24}, "24 training images allow at most 23 PCA dimensions"),
        ({"method": "lda", "protocol": {"gallery_per_subject": 1}}, "one image per subject"),
        ({"method": {"kind": "lda", "shrinkage": 0, "pca_dimensions": 20}}, "at most 16 (n-c), not 20"),
        ({"method": "nmf", "preprocess": "standardize"}, "after 'standardize' go down to"),
        ({"metric": "chi2"}, "PCA gives signed ones"),
        ({"method": ["pca", {"kind": "pca", "drop_first": 1}]}, "its own 'label'"),
        ({"protocol": {"gallery_per_subject": 6}}, "no probes remain"),
        ({"protocol": {"gallery_per_subject": 7}}, "these have fewer: s1 (6)"),
        ({"protocol": {"subjects": 9}}, "8 subjects can be enrolled"),
        ({"protocol": {"kind": "kfold", "folds": 7}}, "none has more than 6"),
        ({"preprocess": ["gabor", "mirror"]}, "gets a flat vector"),
        ({"method": {"kind": "fusion", "of": ["pca", "lda"]}, "metric": ["l1", "l2"]}, "one metric of its own"),
    ],
)
def test_impossible_requests_say_why_in_numbers(changes, expected):
    assert expected in error(**changes)


def test_a_sweep_skips_impossible_cells_with_the_reason():
    finished = run(method=["pca", "lda"], dimensions=[3, 5], protocol={"gallery_per_subject": 3, "subjects": [4, 8]})
    found = {(row["subjects"], row["dimensions"]) for row in finished.rates() if row["method"] == "lda"}
    assert found == {(4, 3), (8, 3), (8, 5)}
    assert finished.notes == ["Skipped 'lda' at 5 dimensions: 4 subjects allow at most 3 LDA dimensions."]


def test_check_lists_problems_of_config_images_and_protocol_together(cli):
    dataset = write_folder("faces")
    Path("faces/s2/3.png").write_bytes(b"")
    text = cli("check", config(dataset=dataset, metric="l3", protocol={"gallery_per_subject": 9}), fails=True).stderr
    assert all(words in text for words in ("3 problems", "unknown metric 'l3'", "3.png is empty", "these have fewer"))


def test_check_says_what_would_run_and_writes_nothing(cli):
    text = cli("check", config(method=["pca", "nmf"], dimensions=[2, 3])).stdout
    assert "48 images of 8 subjects from synthetic faces, 20×24" in text
    assert [line.split()[-1] for line in text.splitlines() if line.startswith(("pca", "nmf"))] == ["2", "4"]
    assert list(Path().iterdir()) == [Path("study.yaml")]


@pytest.mark.parametrize("name", ["s{s}/{i}.png", "person{s}_{i}.png", "subject0{s}.shot{i}.png", None])
def test_init_writes_a_config_that_runs(name, cli):
    cli("init", *([write_folder("my faces", name=name)["root"]] if name else []), "--out", "configs/first.yaml")
    cli("run", "configs/first.yaml", "--no-report", "--set", "protocol.repeats=1")
    assert {row["subjects"] for row in rows(Path("results/first/rates.csv"))} == {"6" if name else "40"}
    assert "already exists" in cli("init", "--out", "configs/first.yaml", fails=True).stderr
