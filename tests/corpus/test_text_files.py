"""Parallel text files, from disk and from a pipe."""

import gzip
import json

import pytest

from mtgauge.corpus.formats.text import TextFiles, get_system_names
from mtgauge.io import input_file
from mtgauge.io.atomic import write_atomically
from mtgauge.io.input_file import read_lines

LINES = ["Der Hund bellt laut.", "", "Ein\rWort\u2028mehr\tals\x0bgedacht\x85.", 'NA "']
PLAIN_BYTES = ("\n".join(LINES) + "\n").encode()


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ref").write_bytes(PLAIN_BYTES)
    return tmp_path


@pytest.mark.parametrize(
    "data",
    [
        PLAIN_BYTES,
        b"\xef\xbb\xbf" + PLAIN_BYTES,
        PLAIN_BYTES.replace(b"\n", b"\r\n"),
        PLAIN_BYTES[:-1],
        gzip.compress(PLAIN_BYTES),
        PLAIN_BYTES + b"\n \n",
    ],
    ids=["clean", "bom", "crlf", "no last newline", "gzip", "blank lines at the end"],
)
def test_read_accepts_encoding_variants_from_file_and_pipe(directory, run, data):
    (directory / "hyp").write_bytes(data)
    assert TextFiles("hyp", "ref").read().hypotheses == LINES
    for result in (run("score", "hyp", "-r", "ref", "-f", "json"), run("score", "-r", "ref", "-f", "json", stdin=data)):
        assert json.loads(result.stdout)["systems"][0]["scores"]["bleu"]["score"] == 100


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a\nb\n", "ref has 4 lines but hyp has 2"),
        (PLAIN_BYTES + b"more\n", "hyp has 5 lines but ref has 4"),
        (b"", "ref has 4 lines but hyp has 0"),
        (b"a\nb\ngr\xfcn\nd\n", "hyp, line 3: this is not UTF-8"),
        ("a\nb\nc\nd\n".encode("utf-16"), "hyp, line 1: this is not UTF-8"),
        ("a\nb\nc\nd\n".encode("utf-16-le"), "hyp, line 1: this is not UTF-8"),
        (gzip.compress(PLAIN_BYTES)[:-9], "hyp: the gzip data is corrupt or truncated"),
        (b"a\n" + b"b" * 250_001 + b"\nc\nd\n", "hyp, line 2: the segment has 250,001 characters"),
    ],
    ids=range(8),
)
def test_score_reports_malformed_file_and_writes_no_output(directory, run, data, message):
    (directory / "hyp").write_bytes(data)
    result = run("score", "hyp", "-r", "ref", "--segments", "out.tsv")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert sorted(path.name for path in directory.iterdir()) == ["hyp", "ref"]


def test_iter_chunks_yields_every_line_once(directory, monkeypatch):
    monkeypatch.setattr(input_file, "CHUNK_LINES", 300)
    (directory / "big").write_text("".join(f"{number} {'x' * 300}\n" for number in range(1008)))
    chunks = list(TextFiles("big", "big").iter_chunks())
    assert len(chunks) > 2
    assert [text for chunk in chunks for text in chunk.hypotheses] == read_lines("big")
    assert [seg_id for chunk in chunks for seg_id in chunk.seg_ids] == list(range(1, 1009))


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["x/a.txt.gz", "x/b.txt"], ["a", "b"]),
        (["run1/out.de", "run2/out.de"], ["run1/out.de", "run2/out.de"]),
        (["a", "a"], ["a", "a (2)"]),
    ],
)
def test_get_system_names_returns_distinct_names(paths, names):
    assert get_system_names(paths) == names


def test_write_atomically_keeps_old_file_on_failure(directory):
    def write_and_interrupt():
        with write_atomically("ref") as temporary_path:
            temporary_path.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert [path.read_bytes() for path in directory.iterdir()] == [PLAIN_BYTES]


@pytest.mark.filterwarnings("ignore::mtgauge.Notice")
def test_resegment_and_exclusions_apply_to_plain_text(directory):
    (directory / "ref").write_text("It rains hard today.\nAll is very wet.\nThe shop is shut.\n")
    (directory / "hyp").write_text("It rains today. All is\nwet. The shop is closed.\n")
    files = TextFiles(["hyp", "ref"], "ref", resegment=True, exclude_systems="ref", exclude_segments=2)
    corpus = files.read()
    assert (corpus.seg_ids, corpus.hypotheses) == ([1, 3], ["It rains today.", "The shop is closed."])
    assert files.layout[-1] == {"resegment": True, "exclude_systems": ["ref"], "exclude_segments": ["2"]}
    with pytest.raises(ValueError, match="exclude_systems='other'"):
        TextFiles("ref", "ref", exclude_systems="other").read()
