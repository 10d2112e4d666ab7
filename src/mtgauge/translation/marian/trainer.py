"""Resumable training of a Marian checkpoint."""

import shutil
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch.optim import AdamW, Muon, Optimizer

from mtgauge.errors import InputError, emit_notice
from mtgauge.models import training
from mtgauge.models.hub import ModelFiles, resolve_model_files
from mtgauge.progress import track_progress
from mtgauge.translation.engines import save_model, supports_ctranslate2, wrap_model_loading
from mtgauge.translation.marian.batching import tokenize_pairs
from mtgauge.translation.marian.config import DEFAULT_LEARNING_RATE, MAX_TOKENS, TrainerConfig
from mtgauge.translation.marian.gradients import accumulate_gradients, add_dropout


# transformers advances the global generator when it loads and runs a model, although no random number is used.
@torch.random.fork_rng(devices=[])
def train_model(
    model_name: str, pairs: Iterable[tuple[str, str]], config: TrainerConfig, directory: Path, seed: int, device: str
) -> None:
    """Train the model `model_name` on `pairs` and save it in `directory`, with a checkpoint there after each epoch."""
    files, checkpoint_path = resolve_trainable_model(model_name), directory / "progress.safetensors"
    model, tokenizer = _load_model(files)
    data, skipped_count = tokenize_pairs(pairs, tokenizer, min(MAX_TOKENS, model.config.max_position_embeddings))
    if not len(data.lengths):
        raise InputError(f"Every training pair has more than {MAX_TOKENS} tokens. Use one sentence per line.")
    if skipped_count:
        emit_notice(f"Training skips {skipped_count} pairs with more than {MAX_TOKENS} tokens.")
    backend = training.choose_training_backend(device)
    optimizers = _build_optimizers(model.to(backend.device).train())
    generator = torch.Generator(backend.device)
    add_dropout(model, config.dropout, generator)
    for epoch in range(int(training.load_checkpoint(optimizers, checkpoint_path).get("epochs", 0)), config.epochs):
        rng = np.random.default_rng([seed, epoch])
        batches = data.sample_batches(config.batch_tokens, rng)
        generator.manual_seed(int(rng.integers(2**63)))
        with track_progress(f"Training, epoch {epoch + 1} of {config.epochs}", len(batches)) as advance:
            for step, indices in enumerate(batches, epoch * len(batches)):
                sources, targets = (data.pad_batch(indices, side).to(backend.device) for side in (0, 1))
                accumulate_gradients(model, sources, targets, config.label_smoothing, backend.dtype)
                factor = training.compute_learning_rate_factor(step, config.epochs * len(batches))
                _update_parameters(model, optimizers, (config.learning_rate or DEFAULT_LEARNING_RATE) * factor)
                advance(1)
        training.save_checkpoint(optimizers, {"epochs": torch.tensor(epoch + 1)}, checkpoint_path)
    save_model(model, directory)
    for name in ("source.spm", "target.spm", "vocab.json", "tokenizer_config.json"):
        if path := files.find_file(name):
            shutil.copyfile(path, directory / name)
    checkpoint_path.unlink()


def resolve_trainable_model(name: str) -> ModelFiles:
    """Return the files of `name`, a directory or a Hugging Face model name, after checking that it can be trained."""
    files = resolve_model_files(name)
    config = files.read_json("config.json")
    if config.get("model_type") != "marian" or not supports_ctranslate2(config):
        raise InputError(f"{files.name} cannot be trained: it must be a Marian model with a shared vocabulary.")
    return files


def _load_model(files: ModelFiles) -> tuple[Any, Any]:
    # `add_dropout` replaces the model's dropout, which would draw from the global generator.
    no_dropout: dict[str, Any] = dict.fromkeys(["dropout", "attention_dropout", "activation_dropout"], 0.0)
    with wrap_model_loading(files) as kwargs, warnings.catch_warnings(action="ignore"):
        # On a CPU, the fused attention kernel has the slower backward pass at sentence length.
        model = transformers.MarianMTModel.from_pretrained(
            **kwargs, **no_dropout, dtype=torch.float32, attn_implementation="eager"
        )
        return model, transformers.MarianTokenizer.from_pretrained(**kwargs)


def _build_optimizers(model: Any) -> list[Optimizer]:
    """Use Muon, which converges in far fewer epochs than Adam, for the layers' matrices, and AdamW for the rest."""
    matrices: list[torch.Tensor] = []
    other_parameters: list[torch.Tensor] = []
    for name, parameter in model.named_parameters():
        if "embed_positions" in name:
            parameter.requires_grad_(False)
        else:
            (matrices if parameter.ndim == 2 and ".layers." in name else other_parameters).append(parameter)
    return [
        Muon([{"params": matrices, "scale": 1}], weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        AdamW([{"params": other_parameters, "scale": 2}], betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]


def _update_parameters(model: Any, optimizers: list[Optimizer], learning_rate: float) -> None:
    if not torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
        raise InputError(f"Training diverged at a learning rate of {learning_rate:.2g}. Lower training.learning_rate.")
    for optimizer in optimizers:
        group = optimizer.param_groups[0]
        group["lr"] = learning_rate * group["scale"]
        optimizer.step()
        optimizer.zero_grad()
