"""Several inputs as one corpus, and exclusions."""

import json

import numpy as np
import pytest
import sacrebleu

from mtgauge import InputError, Notice, TableFile, score, score_files

OLD, NEW = ["the cat sat down", "it rains today"], ["prices rose again", "nobody was hurt"]
TABLE = "system,seg_id,domain,mt,ref\na,1,news,x,x\na,2,chat,y,y\n=b,1,news,z,x\n=b,2,chat,w,y\n"


def write_files(tmp_path, files):
    for name, lines in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(lines if isinstance(lines, str) else "\n".join(lines))
    return [tmp_path / name for name in files]


def test_directories_of_one_pair_stay_separate_test_sets(tmp_path, run):
    files = {"old.de-en/ref.txt": OLD, "old.de-en/sys/a.txt": ["the cat sat", "it rains"]}
    files |= {
        "new.de-en/ref.txt": NEW,
        "new.de-en/sys/a.txt": NEW,
        "new.fr-en/ref.txt": NEW,
        "new.fr-en/sys/a.txt": OLD,
    }
    write_files(tmp_path, files | {"new.fr-en/ref2.txt": OLD, "new.fr-en/src.txt": ["un", "deux"]})
    with pytest.warns(Notice, match="separate test sets: new.de-en, old.de-en"):
        results, streamed = score(TableFile(tmp_path).read(), metrics="chrf"), score_files(TableFile(tmp_path), "chrf")
    expected = sacrebleu.corpus_chrf(["the cat sat", "it rains"], [OLD]).score
    for scores in (results.by_lang, streamed.by_lang):
        assert {lang: part["a"]["chrf"].score for lang, part in scores.items()} == pytest.approx(
            {"new.de-en": 100, "fr-en": 100, "old.de-en": expected}
        )
        assert scores["old.de-en"].signatures["chrf"].startswith("nrefs:1|")
    output = run("score", *sorted(tmp_path.iterdir()), "-m", "chrf", "-f", "json").stdout
    assert json.loads(output)["systems"][0]["scores"]["chrf"]["score"] == pytest.approx((200 + expected) / 3)
    assert TableFile(tmp_path, lang="fr-en").read().hypotheses == OLD


def test_tables_without_system_column_are_named_after_their_files(tmp_path):
    names = ["a.en-de.csv", "b.en-de.csv", "a.en-fr.csv"]
    corpus = TableFile(write_files(tmp_path, dict.fromkeys(names, "mt,ref\nx,y\n"))).read()
    assert (corpus.system_names, corpus.langs) == (["a", "b", "a"], ["en-de", "en-de", "en-fr"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "mt,ref\nx,y\n", "b.csv": "mt,ref\nx,z\n"}, "different segments under the same ids"),
        ({"a.csv": "mt,ref\nx,y\n", "b.csv": "mt\nx\n"}, "Only one of .* has a column 'ref'"),
        ({"a.en-de.csv": "mt,ref\nx,y\n", "b.csv": "mt,ref\nx,y\n"}, "b.csv has no language pair"),
        (dict.fromkeys(["a.csv", "b.csv"], "system,seg_id,x\na,1,0.5\n"), "two values of 'x'"),
    ],
)
def test_inputs_that_do_not_fit_together_are_rejected(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        TableFile(write_files(tmp_path, files), scores=True).read()


@pytest.mark.parametrize("suffix", ["tsv", "csv", "jsonl", "parquet"])
def test_saved_segment_scores_are_joined_to_their_texts(tmp_path, suffix):
    (table,) = write_files(tmp_path, {"t.en-de.csv": TABLE})
    score_files(TableFile(table), "chrf", segments=(saved := tmp_path / f"scores.{suffix}"))
    corpus = TableFile([saved, table], scores=True).read()
    assert (corpus.system_names, corpus.hypotheses) == (["a", "a", "=b", "=b"], list("xyzw"))
    np.testing.assert_array_equal(corpus.columns["chrf"], [100, 100, 0, 0])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"exclude_systems": "a"}, "zw"),
        ({"exclude_domains": ["chat"]}, "xz"),
        ({"exclude_segments": [1]}, "yw"),
        ({"exclude_segments": "en-de:2", "exclude_systems": ["=b"]}, "x"),
    ],
)
def test_exclusions_drop_rows_and_change_the_layout(tmp_path, options, expected):
    paths = write_files(tmp_path, {"t.en-de.csv": TABLE})
    assert TableFile(paths, **options).read().hypotheses == list(expected)
    assert TableFile(paths).layout == {} != TableFile(paths, **options).layout


def test_exclusion_that_matches_nothing_is_rejected(tmp_path, run):
    result = run("score", "--table", *write_files(tmp_path, {"t.csv": TABLE}), "--exclude-domain", "chat,new")
    assert result.exit_code != 0
    assert "(--exclude-domain) matches no row. Did you mean 'news'?" in result.stderr


def test_canary_row_is_dropped(tmp_path):
    paths = write_files(tmp_path, {"t.csv": "src,mt\nCANARY GUID 0000,x\na,b\n"})
    with pytest.warns(Notice, match="canary"):
        assert TableFile(paths).read().seg_ids == [2]
    assert TableFile(paths, keep_canary=True).read().seg_ids == [1, 2]
