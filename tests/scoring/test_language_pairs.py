"""Each language pair of a corpus is scored as if it were alone."""

import csv
import json
import math
from pathlib import Path

import pytest
import sacrebleu

import mtgauge
from mtgauge.scoring import checkpoints, work_list

EXAMPLES = Path(__file__).parents[2] / "examples"
LANGS = ["en-de", "en-zh", "en-th"]


def read_example(lang, name):
    return (EXAMPLES / lang / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def write_table(path, skipped=()):
    rows = [
        {"lang": lang, "system": system, "seg_id": index, "mt": hypothesis, "ref": reference}
        for lang in LANGS
        for system in ("careful", "hasty")
        for index, (hypothesis, reference) in enumerate(
            zip(read_example(lang, f"sys/{system}") * 3, read_example(lang, "ref") * 3, strict=True)
        )
        if (lang, system) not in skipped
    ]
    path.write_text("\n".join(map(json.dumps, rows)))
    return mtgauge.TableFile(path)


def test_score_uses_each_row_s_tokenizer_and_averages_the_pairs():
    columns = [(read_example(lang, "sys/hasty"), read_example(lang, "ref")) for lang in ("en-de", "en-zh")]
    expected = [
        sacrebleu.corpus_bleu(hypotheses, [references], tokenize=tokenize).score
        for (hypotheses, references), tokenize in zip(columns, ("13a", "zh"), strict=True)
    ]
    langs = ["en-de"] * len(columns[0][0]) + ["en-zh"] * len(columns[1][0])
    results = mtgauge.score({"a": columns[0][0] + columns[1][0]}, columns[0][1] + columns[1][1], "bleu", lang=langs)
    assert [part["a"]["bleu"].score for part in results.by_lang.values()] == pytest.approx(expected)
    assert results["a"]["bleu"].score == pytest.approx(sum(expected) / 2)
    assert "tok:13a;zh" in results["a"]["bleu"].signature
    alone = mtgauge.score(*columns[1], "bleu")["bleu"].segments
    assert results["a"]["bleu"].segments[-len(alone) :].tolist() == alone.tolist()


def test_score_gives_no_average_to_a_system_that_lacks_a_pair(tmp_path):
    files = write_table(tmp_path / "t.jsonl", {("en-th", "hasty")})
    for scores in (mtgauge.score(files.read()), mtgauge.score_files(files)):
        assert math.isnan(scores["hasty"]["chrf"].score)
        assert scores["hasty"]["chrf"].average.scores["en-th"] is None
        assert scores["careful"]["chrf"].score == pytest.approx(
            sum(part["careful"]["chrf"].score for part in scores.by_lang.values()) / 3
        )


def test_score_files_resumes_a_job_with_several_pairs(tmp_path, monkeypatch):
    files, output = write_table(tmp_path / "t.jsonl"), tmp_path / "out.csv"
    expected = mtgauge.score(files.read(), metrics="bleu")
    monkeypatch.setattr("mtgauge.corpus.formats.table_rows.CHUNK_LINES", 1)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(checkpoints, "join_segments", lambda *_: 1 / 0)
        mtgauge.score_files(files, "bleu", segments=output)
    assert len(list(tmp_path.glob("out.csv.job/chunk-*.json"))) > 1
    monkeypatch.setattr(work_list, "write_segments", None)
    assert mtgauge.score_files(files, "bleu", segments=output)["hasty"]["bleu"].score == expected["hasty"]["bleu"].score
    rows = list(csv.DictReader(output.read_text().splitlines()))
    assert [(row["lang"], float(row["bleu"])) for row in rows] == list(
        zip(expected.corpus.langs, expected.segment_scores["bleu"], strict=True)
    )


@pytest.mark.parametrize(("other", "count"), [("en-zh", 1), ("en-zh", 4), ("en-th", 2)])
def test_score_rejects_mixed_targets_without_their_pairs(other, count):
    texts = read_example("en-de", "ref")[:4] + read_example(other, "ref")[:count]
    with pytest.raises(mtgauge.InputError, match=r"mix languages .* column `lang`"):
        mtgauge.score(texts, texts, "bleu")
    assert mtgauge.score(texts, texts, "chrf")["chrf"].score == 100
    assert mtgauge.score(texts, texts, "bleu", options={"tokenize": "char"})["bleu"].score == pytest.approx(100)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([*read_example("en-zh", "ref")[:3], "Microsoft Teams", "OK", "Visual Studio Code", "%s: %s"], "tok:zh"),
        (["请打开 the Visual Studio Code editor settings", *read_example("en-zh", "ref")[:2]], "tok:zh"),
        (["ファイルを保存します", "設定", "新規作成", "もう一度お試しください", "保存しました"], "tok:ja-mecab"),
        (read_example("en-de", "ref") * 3 + read_example("en-zh", "ref")[:3], "tok:13a"),
        (read_example("en-zh", "ref") * 3 + read_example("en-de", "ref")[:3], "tok:zh"),
    ],
)
def test_score_takes_names_and_stray_lines_for_no_mix(texts, expected):
    assert expected in mtgauge.score(texts, texts, "bleu")["bleu"].signature
