import re
import runpy

import pytest
import yaml

from facesub.core import limits
from facesub.experiment.config.model import Config
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_references_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text("utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_example_configs_are_valid(page):
    text = page.read_text("utf-8")
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []
    for example in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        Config.model_validate({"dataset": "synthetic"} | yaml.safe_load(example))


def test_the_python_examples_run(capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)), {})
    assert "lda (20, cosine)" in capsys.readouterr().out


def test_every_limit_is_documented():
    text = (ROOT / "docs/limits.md").read_text("utf-8")
    values = {name: value for name, value in vars(limits).items() if name.isupper() and isinstance(value, int)}
    assert [
        name for name, value in values.items() if f"{value:,}" not in text and f"{value >> 20} MiB" not in text
    ] == []
