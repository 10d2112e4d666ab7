import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sacrebleu

import mtgauge
from mtgauge.integrations import ComputeMetrics, RewardFunction, ScoreAccumulator

EXAMPLES = Path(__file__).parents[2] / "examples"
HYPOTHESES, REFERENCES, CHINESE_HYPOTHESES, CHINESE_REFERENCES = (
    (EXAMPLES / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    for name in ("en-de/sys/hasty", "en-de/ref", "en-zh/sys/hasty", "en-zh/ref")
)


class CodePointTokenizer:
    """Token 0 is padding, and every other id is a code point."""

    def encode_texts(self, texts):
        ids = np.full((len(texts), max(map(len, texts)) + 2), -100)
        for row, text in zip(ids, texts, strict=True):
            row[: len(text) + 1] = [0, *map(ord, text)]
        return ids

    def batch_decode(self, rows, skip_special_tokens):
        return ["".join(chr(token) for token in row if token or not skip_special_tokens) for row in rows]


def build_prediction(hypotheses, references):
    encode_texts = CodePointTokenizer().encode_texts
    return SimpleNamespace(predictions=encode_texts(hypotheses), label_ids=encode_texts(references))


def test_integrations_import_no_framework():
    code = "import sys, mtgauge.integrations; assert not {'torch', 'transformers', 'trl'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_accumulators_add_up_to_the_corpus_score():
    accumulators = [ScoreAccumulator(lang="en-de") for _ in range(4)]
    for index, row in enumerate(zip(HYPOTHESES, REFERENCES, strict=True)):
        accumulators[index % 3].update(*([text] for text in row))
    before = accumulators[0].compute()["bleu"].score
    scores = sum(pickle.loads(pickle.dumps(accumulators))).compute()
    assert scores["bleu"].score == pytest.approx(sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES]).score)
    assert scores["ter"].score == pytest.approx(sacrebleu.corpus_ter(HYPOTHESES, [REFERENCES]).score)
    assert (
        (accumulators[0] + accumulators[1]).compute()["bleu"].score != before == accumulators[0].compute()["bleu"].score
    )
    with pytest.raises(mtgauge.InputError, match="empty"):
        accumulators[3].compute()


def test_accumulator_averages_language_pairs_and_signs_varying_references():
    accumulator = ScoreAccumulator("bleu")
    accumulator.update(CHINESE_HYPOTHESES, CHINESE_REFERENCES, lang="en-zh")
    accumulator.update(HYPOTHESES[:5], REFERENCES[:5], lang="en-de")
    accumulator.update(HYPOTHESES[5:], [[text, text] for text in REFERENCES[5:]], lang="en-de")
    german = sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES]).score
    chinese = sacrebleu.corpus_bleu(CHINESE_HYPOTHESES, [CHINESE_REFERENCES], tokenize="zh").score
    assert accumulator.compute()["bleu"].score == pytest.approx((german + chinese) / 2)
    assert "nrefs:var;1" in accumulator.compute()["bleu"].signature


def test_accumulator_rejects_batches_that_select_different_tokenizers():
    accumulator = ScoreAccumulator("bleu")
    accumulator.update(["OK"], ["OK"])
    with pytest.raises(mtgauge.InputError, match="Give lang="):
        accumulator.update(CHINESE_HYPOTHESES, CHINESE_REFERENCES)


def test_compute_metrics_decodes_padded_ids_whole_or_in_batches():
    expected = {"chrf": pytest.approx(sacrebleu.corpus_chrf(HYPOTHESES, [REFERENCES]).score)}
    compute_metrics = ComputeMetrics(CodePointTokenizer(), "chrf")
    assert compute_metrics(build_prediction(HYPOTHESES, REFERENCES)) == expected
    assert compute_metrics(build_prediction(HYPOTHESES[:3], REFERENCES[:3]), compute_result=False) == {}
    assert compute_metrics(build_prediction(HYPOTHESES[3:], REFERENCES[3:])) == expected
    with_references = ComputeMetrics(CodePointTokenizer(), "chrf", references=REFERENCES)
    assert with_references(build_prediction(HYPOTHESES, HYPOTHESES)) == expected
    with pytest.raises(mtgauge.InputError, match="predict_with_generate"):
        compute_metrics(SimpleNamespace(predictions=(np.zeros((2, 3, 4)),)))


def test_reward_function_scores_chat_completions_in_each_row_s_language():
    contents = [
        f"<think>Hmm.</think>\n{HYPOTHESES[0]}",
        [{"type": "text", "text": CHINESE_HYPOTHESES[0]}],
        "la " * 200_000,
        "<think>So",
        None,
    ]
    rewards = RewardFunction("bleu")(
        prompts=["Translate."] * 5,
        completions=[[{"role": "assistant", "content": content}] for content in contents],
        ref=[REFERENCES[0], CHINESE_REFERENCES[0], "la la la", "So", "x"],
        lang=["en-de", "en-zh", "en-de", "en-de", "en-de"],
        trainer_state=None,
    )
    german = sacrebleu.sentence_bleu(HYPOTHESES[0], [REFERENCES[0]]).score
    chinese = sacrebleu.sentence_bleu(CHINESE_HYPOTHESES[0], [CHINESE_REFERENCES[0]], tokenize="zh").score
    assert rewards == pytest.approx([german / 100, chinese / 100, 0, 0, 0])


def test_reward_function_orients_and_clips_a_metric_where_lower_is_better():
    reward = RewardFunction("ter", reference_column="target")
    assert reward(completions=["a b c d", "a b c x", "x " * 9], target=["a b c d"] * 3) == [1, 0.75, 0]
    with pytest.raises(mtgauge.InputError, match="Choose from: answer"):
        reward(completions=["a"], answer=["a"])
