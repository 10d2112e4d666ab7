"""Tests that `mtgauge sacrebleu` and `sacrebleu` print the same output for the same arguments."""

import gzip
import io
import json
import random
import re
import sys
from pathlib import Path

import pytest
import sacrebleu.sacrebleu
from sacrebleu import DATASETS, utils

COMMAND_LINES = """
ref -i a
ref < a
ref.gz -i a -f text
ref -i a -f text -sh
ref -i a -b
ref -i a -b -w 4
ref -m bleu -b -w 4 < a
ref -i a -m bleu chrf ter
ref -i a -m ter chrf bleu -f text
ref -i a -m bleu chrf ter -b
ref -i a -m bleu chrf ter -b -f text
ref -i a -m bleu chrf ter --chrf-word-order 2 -f text --short
ref ref2 -i a -m bleu chrf ter
refs.tsv --num-refs 2 -i a -m bleu
ref -i a -lc -f text
ref -i a -tok intl
ref -i a --tokenize char -f text
ref -i a --tokenize none --force -q
ref -i a --tokenize ja-mecab -b
ref -i a -l en-zh -f text
ref -i a -l en-ko -f text
ref -i a -s floor -sv 0.025 -sl
ref -i a -s add-k -f text
ref -i a --smooth-method none -sl -b
ref -i a -m chrf -cc 4 -cw 1 --chrf-beta 3
ref -i a -m chrf --chrf-whitespace --chrf-lowercase --chrf-eps-smoothing -w 5
ref -i a -m ter --ter-case-sensitive --ter-no-punct
ref -i a -m ter --ter-normalized --ter-asian-support -w 5
ref -i a --sentence-level -w 2
ref ref2 -i a -m chrf -sl -sh
ref -i a -m ter -sl -f text
latin1 -i latin1 -e latin-1
ref -i a b c -m bleu chrf
ref -i a b c -m bleu chrf -f text
ref -i a b c -m bleu chrf ter -f latex -sh
ref -f text -nc < systems.tsv
ref -i a -m bleu chrf --confidence -f text --short
ref -i a --confidence --confidence-n 200
ref -i a b c -m bleu chrf --paired-bs -f text
ref -i a a b -m chrf bleu --paired-bs --paired-bs-n 300 -f latex
ref -i a b c -m bleu chrf --paired-ar --paired-ar-n 500
ref -i a b -m chrf -par -parn 400 -f text -j 1
ref --paired-ar -parn 200 < systems.tsv
-t wmt22 -l en-de -i a
-t wmt22 -l en-de -f text < a
-t wmt22 -l en-de -i a b -m bleu chrf -f text
-t wmt22,wmt22 -l en-de -i twice -b
-t wmt22 -l en-de -i a --origlang non-de
-t wmt22 -l en-de -i a --subset news -f text
-t wmt22 -l en-de -i a --detail
""".strip().splitlines()


@pytest.fixture(autouse=True)
def _input_files(tmp_path, monkeypatch):
    """Write small system outputs, and a sacreBLEU cache that contains a synthetic `wmt22`."""

    monkeypatch.chdir(tmp_path)
    rng = random.Random(7)
    words = [
        "Der",
        "der",
        "Hund",
        "läuft",
        "john's.",
        "3,5",
        "km-",
        "(sehr)",
        "schnell,",
        "中文",
        "heute",
        "zu",
        "uns!",
    ]
    references = [rng.choices(words, k=rng.randint(3, 9)) for _ in range(40)]
    lines = {
        name: [" ".join(word if rng.random() > noise else rng.choice(words) for word in row) for row in references]
        for name, noise in {"ref": 0, "ref2": 0.3, "a": 0.3, "b": 0.35, "c": 0.6}.items()
    }
    lines["a"][3] = lines["ref2"][5] = ""
    lines["twice"] = lines["a"] * 2
    lines["refs.tsv"] = list(map("\t".join, zip(lines["ref"], lines["c"], strict=True)))
    lines["systems.tsv"] = list(map("\t".join, zip(lines["b"], lines["c"], strict=True)))
    for name, texts in lines.items():
        Path(name).write_text("\n".join(texts) + "\n", encoding="utf-8")
    Path("ref.gz").write_bytes(gzip.compress(Path("ref").read_bytes()))
    Path("latin1").write_text("Der Hund läuft heute schnell\n", encoding="latin-1")

    dataset, raw = DATASETS["wmt22"], tmp_path / "cache/wmt22/raw"
    xml = raw / dataset.langpairs["en-de"][0]
    xml.parent.mkdir(parents=True)
    (raw / dataset._get_tarball_filename(dataset.data[0])).write_text("already fetched")
    documents = (
        f'<doc id="d{index}" origlang="{"en" if index % 3 else "de"}" domain="{"news" if index % 2 else "social"}">'
        f'<src lang="en"><seg id="1">source {index}</seg></src>'
        f'<ref lang="de" translator="A"><seg id="1">{text}</seg></ref></doc>'
        for index, text in enumerate(lines["ref"])
    )
    xml.write_text(f"<dataset>{''.join(documents)}</dataset>", encoding="utf-8")
    monkeypatch.setenv("SACREBLEU", str(tmp_path / "cache"))
    monkeypatch.setattr(utils, "SACREBLEU_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(dataset, "_outdir", str(raw.parent))
    monkeypatch.setattr(dataset, "_rawdir", str(raw))


def run_sacrebleu(arguments, stdin, monkeypatch):
    """Run sacreBLEU's `main` in this process. It reopens the standard streams by file descriptor."""
    Path("stdin").write_bytes(stdin)
    with monkeypatch.context() as patch, Path("stdin").open() as source, Path("stdout").open("w") as sink:
        output = io.StringIO()
        patch.setattr(sacrebleu.sacrebleu, "open", lambda _, mode, **__: output if mode == "w" else source, False)
        for name, value in {"argv": ["sacrebleu", "-q", "-nc", *arguments], "stdin": source, "stdout": sink}.items():
            patch.setattr(sys, name, value)
        patch.setattr(utils.Color, "ENABLE_COLORS", False)
        try:
            sacrebleu.sacrebleu.main()
        except SystemExit as exit_error:
            assert not exit_error.code  # noqa: PT017
    return output.getvalue()


def normalize_output(text):
    """Remove the version and the legend of a paired test, which differ between the two programs."""
    text = re.sub(r"mtgauge-[\d.]+\d|2\.6\.0", "VERSION", text)
    return re.sub(r"(?s)(-+\nPaired |\* p <=).*?(?=-{17}\nMetric signatures)", "", text)


@pytest.mark.parametrize("line", COMMAND_LINES)
def test_command_output_matches_sacrebleu(line, run, monkeypatch):
    if "ja-mecab" in line:
        pytest.importorskip("MeCab", reason="sacreBLEU needs mecab-python3")
    command, _, stdin_path = line.partition(" < ")
    stdin = Path(stdin_path).read_bytes() if stdin_path else b""
    result = run("sacrebleu", *command.split(), stdin=stdin)
    assert result.exit_code == 0, result.stderr
    assert normalize_output(result.stdout) == normalize_output(run_sacrebleu(command.split(), stdin, monkeypatch))


@pytest.mark.parametrize("test", ["--paired-bs", "--paired-ar"])
def test_paired_test_gives_p_value_1_for_identical_systems(run, test):
    assert json.loads(run("sacrebleu", "ref", "-i", "a", "./a", test).stdout)[1]["BLEU"]["p_value"] == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ref -i twice", "twice has 80 lines but the references have 40"),
        ("-t wmt2 -l en-de -i a", "Unknown test set"),
        ("-t wmt22 -l en-xx -i a", "language pairs"),
        ("ref -i latin1", "set its encoding with -e"),
        ("ref -i a --paired-bs", "at least two systems"),
        ("ref -i a b --paired-ar -parn 0", "--paired-ar-n must be at least 1, got 0"),
        ("ref -i a b b", "-i lists b more than once"),
    ],
)
def test_command_rejects_invalid_input(run, line, message):
    result = run("sacrebleu", *line.split())
    assert result.exit_code == 2
    assert message in result.stderr


def test_echo_delegates_to_sacrebleu(run, capfd):
    assert run("sacrebleu", "-t", "wmt22", "-l", "en-de", "--echo", "ref").exit_code == 0
    assert capfd.readouterr().out == Path("ref").read_text(encoding="utf-8")


def test_score_accepts_test_set(run):
    result = run("score", "a", "-t", "wmt22", "-l", "en-de")
    assert result.exit_code == 0, result.stderr
    assert result.stdout == run("score", "a", "-r", "ref", "-l", "de").stdout
