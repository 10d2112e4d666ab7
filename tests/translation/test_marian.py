import numpy as np
import pytest
import torch
import transformers

from mtgauge import InputError, Notice
from mtgauge.models import training
from mtgauge.translation.marian import gradients, trainer
from mtgauge.translation.marian.batching import tokenize_pairs
from mtgauge.translation.marian.config import (
    ArchitectureConfig,
    TrainerConfig,
)
from mtgauge.translation.marian.initialization import create_model

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")
PAIRS = [("Hello, world?", "你好，世界？"), ("Good night.", "晚安。"), ("A cat.", "一只猫。"), ("No.", "不。")]


@pytest.fixture(scope="module")
def untrained_model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("untrained")
    create_model([text for pair in PAIRS for text in pair], ArchitectureConfig(400, 16, 1, 2), directory, seed=0)
    return directory


@pytest.fixture(scope="module")
def tokenizer(untrained_model):
    return transformers.AutoTokenizer.from_pretrained(untrained_model)


def test_create_model_vocabulary_preserves_punctuation_and_unseen_characters(tokenizer):
    assert tokenizer.decode(tokenizer.encode("你好，世界？鱻 ñ"), skip_special_tokens=True) == "你好，世界？鱻 ñ"


def test_tokenize_pairs_treats_special_tokens_as_text(tokenizer):
    data, _ = tokenize_pairs([("a <pad> b </s> c", "<pad>")], tokenizer, 99)
    assert tokenizer.pad_token_id not in data.token_ids
    assert np.count_nonzero(data.token_ids == tokenizer.eos_token_id) == 2


def test_sample_batches_covers_each_pair_once_within_max_tokens(tokenizer):
    data, skipped_count = tokenize_pairs([("z" * length, "z") for length in range(1, 60)], tokenizer, 50)
    batches = data.sample_batches(100, np.random.default_rng(0))
    assert skipped_count == 11  # a word boundary marker, a byte for each z, and the end token
    assert sorted(np.concatenate(batches)) == list(range(48))
    assert max(data.pad_batch(indices, 0).numel() for indices in batches) <= 100


def test_accumulate_gradients_matches_autograd(untrained_model, tokenizer):
    model = transformers.MarianMTModel.from_pretrained(untrained_model).eval()
    data, _ = tokenize_pairs(PAIRS * 30, tokenizer, 99)
    sources, targets = (data.pad_batch(np.arange(120), side) for side in (0, 1))
    labels = targets.masked_fill(targets == data.pad_id, -100)
    logits = model(input_ids=sources, attention_mask=sources != data.pad_id, labels=labels).logits[..., :-1]
    torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), label_smoothing=0.1).backward()
    expected = {name: weight.grad for name, weight in model.named_parameters()}
    model.zero_grad()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gradients, "_LOGITS_PER_CHUNK", 1)
        gradients.accumulate_gradients(model, sources, targets, 0.1, torch.float32)
    torch.testing.assert_close({name: weight.grad for name, weight in model.named_parameters()}, expected)


def test_add_dropout_applies_rate_and_preserves_mean():
    model = torch.nn.ModuleDict({"block": torch.nn.ModuleDict({"fc2": torch.nn.Identity()})})
    gradients.add_dropout(model, 0.3, torch.Generator().manual_seed(0))
    dropped = model.block.fc2(torch.ones(4, 20_001))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)


def test_train_model_resumes_to_identical_weights(untrained_model, tmp_path, monkeypatch):
    def train_weights(name):
        (tmp_path / name).mkdir(exist_ok=True)
        trainer.train_model(
            str(untrained_model), PAIRS, TrainerConfig(epochs=3, batch_tokens=20), tmp_path / name, 1, "cpu"
        )
        return (tmp_path / name / "model.safetensors").read_bytes()

    rng_state = torch.get_rng_state()
    expected, save_checkpoint, saved_epochs = train_weights("expected"), training.save_checkpoint, []
    assert torch.equal(rng_state, torch.get_rng_state())

    def save_and_interrupt(optimizers, extra_state, path):
        save_checkpoint(optimizers, extra_state, path)
        saved_epochs.append(int(extra_state["epochs"]))
        if saved_epochs == [1]:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "save_checkpoint", save_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        train_weights("resumed")
    assert train_weights("resumed") == expected
    assert saved_epochs == [1, 2, 3]


def test_train_model_skips_long_pairs_with_notice(untrained_model, tmp_path):
    with pytest.warns(Notice, match="1 pairs with more than 256"):
        trainer.train_model(
            str(untrained_model), [*PAIRS, ("z" * 300, "z")], TrainerConfig(epochs=1), tmp_path, 1, "cpu"
        )


def test_resolve_trainable_model_rejects_other_architectures(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(InputError, match="must be a Marian model"):
        trainer.resolve_trainable_model(str(tmp_path))
