import pytest

from trackwatch.planning.code import code_digest

SOURCES = {
    "stage.py": '"""Doc."""\nif TYPE_CHECKING:\n    import kit.typed\n'
    "def run():\n    from kit.pages import draw\n    return 1\n",
    "pages/draw.py": "import kit.formats.read\n",
    "pages/templates/page.html": "<p>1</p>",
    "formats/read.py": "from importlib import import_module\n",
    "formats/kinds/text.py": "x = 1\n",
    "typed.py": "x = 1\n",
    "unused.py": "x = 1\n",
}


def digest_of(folder, sources):
    for name, text in sources.items():
        (folder / "kit" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "kit" / name).write_text(text)
    return code_digest(folder / "kit/stage.py", package=folder / "kit")


@pytest.mark.parametrize(
    ("name", "old", "new", "matters"),
    [
        ("stage.py", "return 1", "return 2", True),
        ("pages/draw.py", "\n", "\nx = 1\n", True),
        ("pages/templates/page.html", "1", "2", True),
        ("formats/kinds/text.py", "1", "2", True),
        ("stage.py", "return 1", "return (1)  # A comment.", False),
        ("stage.py", "Doc.", "Other words.", False),
        ("typed.py", "1", "2", False),
        ("unused.py", "1", "2", False),
    ],
)
def test_the_digest_follows_the_code_that_runs(tmp_path, name, old, new, matters):
    edited = SOURCES | {name: SOURCES[name].replace(old, new)}
    assert (digest_of(tmp_path / "a", SOURCES) != digest_of(tmp_path / "b", edited)) == matters
