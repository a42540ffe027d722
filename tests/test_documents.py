"""The examples, and the code in the README and the manual, run as they are written."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import cmiselect

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PRINTS = {
    "quickstart": "Held-out accuracy: 0.9",
    "redundancy_sweep": "0.0821",
    "depth_search": "Best depth",
    "cmi_against_auc": "CMI and marginal AUC share",
    "report": "Dropped, because kept features say the same",
    "scorecard": "Held-out AUC",
    "three_questions": "order 3",
}


def code_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda file: file.stem)
def test_example(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert PRINTS[example.stem] in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_of(page)], ids=lambda file: file.stem
)
def test_code_in_page(page, capsys):
    exec("\n".join(code_of(page)), {"__name__": "__main__"})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda file: file.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_reference_names_everything_public():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in cmiselect.__all__ + cmiselect.plot.__all__ if name not in text] == []
