"""The manual's examples match the product, and its links resolve.

`sh` and `python` blocks are run as written. `bash` and `py` blocks need the reader's files, a large model or minutes:
they are checked against the real commands and signatures, and run on sample inputs where no model is needed.
"""

import ast
import csv
import inspect
import json
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import EntryPoint, EntryPoints
from itertools import groupby
from pathlib import Path

import click
import pytest

import mtgauge
from mtgauge.cli.main import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# A `bash` command line runs if its metrics are lexical, its input files exist and it has only these parameters.
LEXICAL_COMMANDS = {"score", "compare", "correlate", "meta", "robustness", "rerank", "filter", "metrics"}
INPUT_PARAMETERS = {"arguments", "--ref", "--src", "--table", "--round-trips"}
OFFLINE_PARAMETERS = INPUT_PARAMETERS | {
    *("--lang", "--metric", "--metrics", "--format", "--column", "--lower-is-better", "--keep", "--threshold"),
    *("--output", "--segments", "--report"),
}
# The `py` blocks of these pages run, except statements with a string that needs a model or the reader's data sets.
RUNNABLE_PY_PAGES = ["correlate.md", "filter.md", "meta.md", "reports.md"]
UNAVAILABLE_STRINGS = {"eleven", "models/en-zh", "Cyrillic"}

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")


def read_blocks(page, languages):
    """Return `(language, code)` for each fenced block whose language matches the regular expression `languages`."""
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def parametrize_pages(languages):
    pages = [page for page in PAGES if read_blocks(page, languages)]
    assert pages, f"No page has a block in {languages}."
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def iter_mtgauge_arguments(script):
    """Yield the arguments of each `mtgauge` command in a shell script, without redirections and comments."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(re.sub(r"(^|\s)#.*", "", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        for _, group in groupby(lexer, lambda token: set(token) <= set("();<>|&")):
            tokens = list(group)
            while tokens and re.match(r"\w+=", tokens[0]):
                del tokens[0]
            if tokens and Path(tokens[0]).name == "mtgauge":
                yield tokens[1:]


def parse_command_line(arguments):
    """Validate `arguments` without running the command, and return the given values by long flag or "arguments"."""
    command, context = cli, click.Context(cli, info_name="mtgauge", **cli.context_settings)
    while isinstance(command, click.Group) and not arguments[0].startswith("-"):
        name, command, arguments = command.resolve_command(context, list(arguments))
        context = click.Context(command, parent=context, info_name=name, **command.context_settings)
    raw_values, _, _ = command.make_parser(context).parse_args(list(arguments))
    if not {"--help", "--version"} & set(arguments):
        command.parse_args(context, list(arguments))
    values = {}
    for parameter in command.params:
        key = max(parameter.opts, key=len) if isinstance(parameter, click.Option) else "arguments"
        value = raw_values.get(parameter.name)
        if isinstance(value, str | bool | list | tuple):
            values.setdefault(key, []).extend(value if isinstance(value, list | tuple) else [value])
    return values


def check_command_line(arguments, catalog):
    """Assert that the flags, metric names and option keys exist, and return whether the command can run here."""
    values = parse_command_line(arguments)
    names = ",".join(values.get("--metrics", []) + values.get("--metric", [])).replace(",", " ").split()
    metrics = [member for name in names for member in catalog["groups"].get(name, [name])]
    assert set(metrics) <= set(catalog["metrics"]), f"Unknown metric in {arguments}"
    for option in values.get("--option", []):
        prefix, _, key = option.partition("=")[0].rpartition(".")
        candidates = [name for name in metrics or catalog["metrics"] if prefix in ("", name)]
        assert any(key in catalog["metrics"][name]["options"] for name in candidates), f"Unknown option {option}"
    return (
        arguments[0] in LEXICAL_COMMANDS
        and set(values) <= OFFLINE_PARAMETERS
        and all(catalog["metrics"][name]["family"] == "lexical" for name in metrics)
        and all(Path(path).exists() for key in INPUT_PARAMETERS for path in values.get(key, []))
    )


def check_python_block(code):
    """Compile `code`, run its imports, and bind each call of an imported name to the real signature."""
    tree = ast.parse(code)
    compile(tree, "<docs>", "exec")
    namespace = {"mtgauge": mtgauge}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            exec(ast.unparse(node), namespace)
    for node in ast.walk(tree):
        expression = node.func if isinstance(node, ast.Call) else node
        if not isinstance(expression, ast.Name | ast.Attribute):
            continue
        name = ast.unparse(expression)
        if not re.fullmatch(r"[\w.]+", name) or name.partition(".")[0] not in namespace:
            continue
        target = eval(name, namespace)
        if isinstance(node, ast.Call) and getattr(target, "__module__", "").startswith("mtgauge"):
            positional = [argument for argument in node.args if not isinstance(argument, ast.Starred)]
            keywords = {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
            signature = inspect.signature(target)
            has_unpacking = len(positional) + len(keywords) < len(node.args) + len(node.keywords)
            (signature.bind_partial if has_unpacking else signature.bind)(*positional, **keywords)


@pytest.fixture
def _enter_example_directory(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sample_variables(_enter_example_directory):
    """Write the files, and return the variables, that `bash` and `py` blocks expect the reader to have."""
    copies = {
        "rated.csv": "rated.csv",
        "all.en": "en-zh/src.txt",
        "all.zh": "en-zh/ref.txt",
        "back.en": "en-zh/src.txt",
    }
    for name, example in copies.items():
        shutil.copy(Path("examples", example), name)
    rows = list(csv.DictReader(Path("rated.csv").read_text(encoding="utf-8").splitlines()))
    lines = [f"{row['system']}\t{row['seg_id']}\t{abs(float(row['human']))}\t{len(row['mt'])}\n" for row in rows]
    Path("scores.tsv").write_text("system\tseg_id\tmqm\tmetricx\n" + "".join(lines))
    unit = '<tuv xml:lang="en"><seg>Save</seg></tuv><tuv xml:lang="de"><seg>Speichern</seg></tuv>'
    Path("memory.tmx").write_text(f'<tmx version="1.4"><header srclang="en"/><body><tu>{unit}</tu></body></tmx>')

    def get_column(system, name):
        return [row[name] for row in rows if row["system"] == system]

    variables = {"sources": get_column("careful", "src"), "references": get_column("careful", "ref")}
    for name, system in [("a", "careful"), ("b", "hasty")]:
        variables[name] = get_column(system, "mt")
        variables[f"ratings_{name}"] = list(map(float, get_column(system, "human")))
        variables[f"mine_{name}"] = list(map(len, variables[name]))
    variables["qe_scores"] = variables["mine_a"]
    aliases = {"hypotheses": "b", "targets": "a", "old": "b", "new": "a", "bleu": "mine_a", "mine": "mine_b"}
    return variables | {alias: variables[name] for alias, name in aliases.items()}


@pytest.fixture
def catalog(run):
    return json.loads(run("metrics", "--format", "json").stdout)


@parametrize_pages("sh|python")
@pytest.mark.usefixtures("_enter_example_directory")
def test_examples_run(page, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    namespace = {"__name__": "__main__"}
    for language, code in read_blocks(page, "sh|python"):
        if language == "python":
            exec(code, namespace)
        else:
            process = subprocess.run(["bash", "-eo", "pipefail", "-c", code], capture_output=True, text=True)
            assert process.returncode == 0, process.stderr


@parametrize_pages("bash")
@pytest.mark.usefixtures("sample_variables")
def test_bash_blocks_match_commands(page, catalog, run):
    for _, script in read_blocks(page, "bash"):
        assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0
        for path in re.findall(r"\bbenchmarks/\w+\.py", script):
            assert (ROOT / path).is_file()
        for arguments in iter_mtgauge_arguments(script):
            if check_command_line(arguments, catalog):
                result = run(*arguments)
                assert result.exit_code == 0, f"{arguments}: {result.stderr}"


@parametrize_pages("py")
def test_py_blocks_match_signatures(page):
    for _, code in read_blocks(page, "py"):
        check_python_block(code)


@pytest.mark.parametrize("name", RUNNABLE_PY_PAGES)
def test_py_blocks_run_on_sample_inputs(name, sample_variables):
    statements = [
        statement for _, code in read_blocks(ROOT / "docs" / name, "py") for statement in ast.parse(code).body
    ]
    assert statements
    namespace = {"mtgauge": mtgauge, **sample_variables}
    for statement in statements:
        if UNAVAILABLE_STRINGS.isdisjoint(node.value for node in ast.walk(statement) if isinstance(node, ast.Constant)):
            exec(ast.unparse(statement), namespace)


@pytest.mark.parametrize(
    ("script", "expected_error"),
    [
        ("mtgauge scores hyp.txt", click.UsageError),
        ("cat hyp.txt | mtgauge score --reference ref.txt", click.NoSuchOption),
        ("KEY=1 mtgauge train bivert --table t.csv --output w.json --method cubic", click.BadParameter),
        ("mtgauge score hyp.txt \\\n -m bleu,blue > scores.txt", AssertionError),
        ("mtgauge score hyp.txt -m bleu -o bleu.beta=1  # an option of chrf", AssertionError),
        ("mtgauge score hyp.txt -m bleu -o chrf.beta=1", AssertionError),
    ],
)
def test_check_command_line_rejects_invalid_example(script, expected_error, catalog):
    (arguments,) = iter_mtgauge_arguments(script)
    with pytest.raises(expected_error):
        check_command_line(arguments, catalog)


@pytest.mark.usefixtures("sample_variables")
def test_check_command_line_selects_runnable_examples(catalog):
    assert check_command_line(["meta", "--table", "rated.csv", "-m", "lexical"], catalog)
    assert not check_command_line(["meta", "--table", "absent.csv", "-m", "lexical"], catalog)
    assert not check_command_line(["meta", "--table", "rated.csv", "-m", "eleven"], catalog)


@pytest.mark.parametrize(
    ("code", "expected_error"),
    [
        ("from mtgauge.report.html import write_absent_report", ImportError),
        ("print(mtgauge.absent)", AttributeError),
        ("mtgauge.score(hypotheses, refs=references)", TypeError),
        ("from mtgauge.report.html import write_score_report\nwrite_score_report()", TypeError),
    ],
)
def test_check_python_block_rejects_invalid_example(code, expected_error):
    with pytest.raises(expected_error):
        check_python_block(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_example_metric_loads_through_entry_point(monkeypatch):
    module = type(sys)("my_package")
    monkeypatch.setitem(sys.modules, "my_package", module)
    exec(read_blocks(ROOT / "docs/extending.md", "python")[0][1], vars(module))
    installed = EntryPoints([EntryPoint("exact", "my_package:Exact", "mtgauge.metrics")])
    monkeypatch.setattr("importlib.metadata.entry_points", installed.select)
    result = mtgauge.score(["A", "b"], [["x", "a"], "c"], "exact", options={"exact.lowercase": "yes"})
    assert result["exact"].segments.tolist() == [1, 0]
    assert "exact" in mtgauge.metrics()
