"""The manual's examples and the scripts in examples/, run on small generated files."""

import gzip
import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import python, run_command, run_python, write_lines

import fastw2v

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ENGLISH = [
    "king queen man woman the of",
    "paris berlin rome in new-york",
    "banana apple pear dirty",
]
CHINESE = ["国王 王后 男人 女人", "北京 上海 广州 深圳"]
# Blocks that need the network, or software which the tests do not install.
ELSEWHERE = ["keras", "MPI", "Node2Vec", "downloader"]
# These run where that library is installed.
ELSEWHERE += [
    n for n in ("torch", "gensim", "umap", "spacy", "sentence_transformers") if not find_spec(n)
]


def sentences(groups):
    rng = np.random.default_rng(0)
    chosen = (rng.choice(groups[n % len(groups)].split(), 8) for n in range(1500))
    return [" ".join(words).replace("-", " ").split() for words in chosen]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("PYTHONUTF8", "1")
    text = Path(write_lines(tmp_path / "corpus.txt", sentences(ENGLISH))).read_text()
    (tmp_path / "corpus.txt.gz").write_bytes(gzip.compress(text.encode()))
    lines = pd.DataFrame({"text": text.splitlines(), "label": ["a", "b", "c"] * 500})
    lines.to_csv(tmp_path / "reviews.csv")
    events = lines.text.str.split().explode().rename("item").rename_axis("session").reset_index()
    events.assign(time=events.index).to_parquet(tmp_path / "events.parquet")
    events.assign(time=events.index).to_csv(tmp_path / "next-week.csv")
    (tmp_path / "chinese.txt").write_text("。\n".join(map("，".join, sentences(CHINESE))), "utf-8")
    (tmp_path / "questions.txt").write_text(": royalty\nman king woman queen\n")
    (tmp_path / "pairs.tsv").write_text("king\tqueen\t9\nking\tbanana\t1\nparis\trome\t8\n")
    return tmp_path


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def examples(page):
    """A page's Python blocks and `fastw2v` commands, as one script."""
    code = [
        block
        for block in blocks(page, "python")
        if not re.search(f"import ({'|'.join(ELSEWHERE)})", block)
    ]
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("fastw2v ")
    ]
    return code + [f"from fastw2v.cli import main; assert main({c}) == 0" for c in commands]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, folder):
    assert run_python("\n".join([*examples(page), "print('done')"]), folder).endswith("done\n")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("reviews.py corpus.txt.gz king", "queen"),
        ("chinese.py chinese.txt 男人 国王 女人", "女人 : 王后"),
        ("baskets.py next-week.csv banana --by session", "apple"),
    ],
)
def test_the_example_scripts(folder, command, expected):
    name, *arguments = command.split()
    code = f"import runpy; runpy.run_path({str(ROOT / 'examples' / name)!r}, run_name='__main__')"
    done = run_command([*python(code), *arguments], folder, encoding="utf-8")
    assert done.returncode == 0 and expected in done.stdout, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_reference_has_every_main_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in fastw2v.__all__ if f"fastw2v.{name}" not in page] == ["__version__"]


def test_an_unbuilt_checkout_says_how_to_build(tmp_path):
    compiled = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(Path(fastw2v.__file__).parent, tmp_path / "fastw2v", ignore=compiled)
    # An editable install would find the built modules of its own checkout.
    code = """
        sys.meta_path[:] = [f for f in sys.meta_path if "editable" not in repr(f).lower()]
        sys.path.insert(0, ".")
        import fastw2v
    """
    assert "pip install -e ." in run_command(python(code), tmp_path).stderr.splitlines()[-1]
