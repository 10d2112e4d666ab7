import ast
import inspect
import json
import runpy
import shlex
import sys
from importlib import metadata
from pathlib import Path

import pytest

import mtgauge
from mtgauge.errors import MissingExtraError, format_install_command, import_optional

ROOT = Path(__file__).parents[1]
FUNCTION_NAMES = [name for name in mtgauge.__all__ if inspect.isfunction(getattr(mtgauge, name))]


def test_dir_and_type_checkers_see_every_exported_name():
    tree = ast.parse(Path(mtgauge.__file__).read_text())
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and "mtgauge" in node.module)
    assert sorted(alias.name for node in imports for alias in node.names) == dir(mtgauge) == sorted(mtgauge.__all__)
    assert {"score", "compare", "Corpus", "Metric", "Comparison"} <= set(dir(mtgauge))


# `disable_cache` is a context manager without parameters, result or errors.
@pytest.mark.parametrize("name", [name for name in FUNCTION_NAMES if name != "disable_cache"])
def test_exported_function_documents_its_parameters_result_and_errors(name):
    function = getattr(mtgauge, name)
    arguments, _, rest = function.__doc__.partition("Args:")[2].partition("Returns:")
    assert [parameter for parameter in inspect.signature(function).parameters if parameter not in arguments] == []
    assert "Raises:" in rest


def test_api_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "build_api_reference.py"))
    assert script["PATH"].read_text(encoding="utf-8") == script["build_reference"](), "Run: make api-reference"


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({"url": ROOT.as_uri(), "dir_info": {"editable": True}}, ["--editable", f"{ROOT}[ja]"]),
        ({"url": ROOT.as_uri(), "dir_info": {}}, [f"mtgauge[ja] @ {ROOT.as_uri()}"]),
        (
            {"url": "https://example.org/m.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            ["mtgauge[ja] @ git+https://example.org/m.git@abc"],
        ),
        ({"url": "https://example.org/m.whl", "archive_info": {}}, ["mtgauge[ja] @ https://example.org/m.whl"]),
        ({"url": "file:///deleted/m.whl", "archive_info": {}}, ["mtgauge[ja]==0.1.0"]),
    ],
)
def test_format_install_command_names_the_origin_of_this_copy(origin, expected, tmp_path, monkeypatch):
    (tmp_path / "METADATA").write_text("Name: mtgauge\nVersion: 0.1.0\n")
    (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(tmp_path))
    assert shlex.split(format_install_command("ja")) == [sys.executable, "-m", "pip", "install", *expected]


def test_import_optional_names_the_python_version_that_lacks_ray(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setattr(sys, "version_info", (3, 15, 0))
    with pytest.raises(MissingExtraError, match=r"no build for Python 3\.15"):
        import_optional("ray", "ray", "--ray")
