"""Training the `context` metric, from scratch or from trained weights."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np
import torch

from mtgauge.arrays import BoolArray
from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.formats.detect import open_plain_text
from mtgauge.errors import InputError, import_optional
from mtgauge.io.input_file import iter_aligned_chunks
from mtgauge.io.resume_directory import ResumeDirectory
from mtgauge.metrics.context.alignment import compute_idf
from mtgauge.metrics.context.config import ContextModelConfig
from mtgauge.metrics.context.network import ContextModel
from mtgauge.metrics.context.serialization import get_bert_network, load_context_model, save_context_model
from mtgauge.metrics.model_metric import MULTILINGUAL_MODEL
from mtgauge.metrics.semantic.bertscore import get_default_layer
from mtgauge.models.encoder.encoder import Encoder, load_encoder
from mtgauge.models.training import choose_training_backend
from mtgauge.text.normalization import normalize_text
from mtgauge.training.context.augmentation import build_parallel_groups, generate_perturbations, swap_names
from mtgauge.training.context.config import ContextTrainingConfig
from mtgauge.training.context.dataset import StateCache, build_dataset, compute_digest
from mtgauge.training.context.emotion_head import train_capsules
from mtgauge.training.context.loss import RankingObjective
from mtgauge.training.context.trainer import TrainerConfig, fit_meta_model, fit_model, score_groups
from mtgauge.training.data import TrainingGroup, build_rated_groups, build_validation_result, get_validation_mask
from mtgauge.training.results import TrainingResult

META_EPISODE_COUNT = 100
_LORA_LAYER_COUNT = 2
_FROM_SCRATCH = TrainerConfig(epochs=4)
_FINE_TUNING = TrainerConfig(epochs=6, learning_rate=3e-4, batch_tokens=600, prior_precision=0.01)
_WORK_FILES = r"states-\w+\.bin|progress-\w+\.safetensors"


@torch.random.fork_rng(devices=[])
def train_context(
    tables: Mapping[str, Corpus], output: Path, validation: float, seed: int, config: ContextTrainingConfig
) -> TrainingResult:
    """Train a model and save it to `output`. Until then, all progress is saved in the directory `OUTPUT.work`.

    The names of its files are hashes of their inputs, so its manifest holds only the format version. A directory
    without a manifest is version 1.
    """
    torch.manual_seed(seed)
    groups, validation_mask = build_training_groups(tables, validation, seed, config)
    model, encoder = initialize_model(config, groups)
    trainer_config = _FROM_SCRATCH if config.start == "new" else _FINE_TUNING
    trainer_config = replace(trainer_config, epochs=config.epochs or trainer_config.epochs, seed=seed)
    path = output.with_name(f"{output.name}.work")
    work = ResumeDirectory(path, "training.json", "a training run", _WORK_FILES, requires_manifest=False)
    with work.lock_directory():
        work.write_manifest(work.read_manifest(dict) or {})
        cache = StateCache(encoder, model.config, work.path)
        head_scores = train_heads(model, config, cache, seed)
        texts = cache.encode_groups(groups)
        if config.start == "new":
            model.idf.copy_(torch.from_numpy(compute_idf(texts, model.config.vocab_size)).half())
        dataset = build_dataset(groups, texts, model)
        objective = RankingObjective(model.eval(), dataset, choose_training_backend(config.device), len(tables))
        training_indices, validation_indices = np.flatnonzero(~validation_mask), np.flatnonzero(validation_mask)
        before = score_groups(objective, validation_indices)
        hash_run = partial(_hash_run, groups, validation_mask, model, trainer_config)
        checkpoint = cache.find_path(lambda fingerprint: f"progress-{hash_run(fingerprint)}.safetensors")
        history = fit_model(objective, training_indices, validation_indices, trainer_config, checkpoint)
        if "meta" in config.new_parts:
            rated_indices = np.flatnonzero(~validation_mask & (dataset.tasks < len(tables)))
            fit_meta_model(objective, rated_indices, trainer_config, META_EPISODE_COUNT)
        after, names = score_groups(objective, validation_indices), list(tables)
        results = [build_validation_result(names[i], after[i][0], before[i][1], after[i][1]) for i in after]
        save_context_model(model, output)
        del texts, dataset, objective  # Windows cannot delete a file that is still memory-mapped.
        work.delete_directory()
    return TrainingResult("context", output, results, heads=head_scores, history=history)


def build_training_groups(
    tables: Mapping[str, Corpus], validation: float, seed: int, config: ContextTrainingConfig
) -> tuple[list[TrainingGroup], BoolArray]:
    """Return the rated groups followed by the synthetic ones, and the mask of the validation groups."""
    groups = [group for task, corpus in enumerate(tables.values()) for group in build_rated_groups(corpus, task)]
    mask = get_validation_mask((group.source or group.reference for group in groups), validation, seed)
    if mask.all() or not mask.any():
        split = f"{len(groups)} sources into {(~mask).sum()} training and {mask.sum()} validation"
        raise InputError(f"validation={validation} splits {split}; both must be non-empty.")
    if "synthetic" in config.new_parts:
        rng, synthetic_task, training_groups = random.Random(seed), len(tables), list(compress(groups, ~mask))
        for task in range(len(tables)):
            rated = [group for group in training_groups if group.task == task]
            groups += generate_perturbations([g for g in rated if len(g.hypotheses) > 1], synthetic_task, rng)
            groups += swap_names(rated, synthetic_task, rng)
        for paths in config.parallel:
            if len(paths) < 2:
                raise InputError(f"parallel (--parallel FILE,FILE...) needs 2 or more files per set, got {len(paths)}.")
            chunk = next(iter_aligned_chunks(list(map(open_plain_text, paths)), whole=True))
            columns = [list(map(normalize_text, lines)) for lines in chunk]
            groups += build_parallel_groups(columns, synthetic_task, rng)
    return groups, np.pad(mask, (0, len(groups) - len(mask)))


def initialize_model(config: ContextTrainingConfig, groups: Sequence[TrainingGroup]) -> tuple[ContextModel, Encoder]:
    """Return the initial model, which is not shared with the model cache, and its encoder."""
    if config.start != "new":
        path = None if config.start == "shipped" else config.start
        loaded = load_context_model(path, config.model or "", "fast", config.device)
        network = get_bert_network(loaded.encoder)
        fingerprint = network.compute_weights_fingerprint()
        model = ContextModel(msgspec.structs.replace(loaded.model.config, encoder_fingerprint=fingerprint), network)
        model.load_state_dict(loaded.model.state_dict())
        return model.to(loaded.encoder.backend.device), loaded.encoder
    name = config.model or MULTILINGUAL_MODEL
    encoder = load_encoder(name, "fast", config.device)
    network, has_adapter = get_bert_network(encoder), "adapter" in config.new_parts
    layer = get_default_layer(encoder.files.label, encoder.network.num_layers) if config.layer is None else config.layer
    if not 0 <= layer <= (max_layer := network.num_layers - 1 if has_adapter else network.num_layers):
        reason = ": the adapter needs a layer above it" if has_adapter else ""
        raise InputError(f"layer (--layer) must be in [0, {max_layer}] for {name}, got {layer}{reason}.")
    model_config = ContextModelConfig(
        encoder_name=name if encoder.files.commit else str(encoder.files.directory.resolve()),
        encoder_fingerprint=network.compute_weights_fingerprint(),
        hidden_size=network.hidden_size,
        vocab_size=encoder.tokenizer.backend.get_vocab_size(),
        frozen_layer_count=layer,
        lora_layer_count=min(_LORA_LAYER_COUNT, network.num_layers - layer) if has_adapter else 0,
        parts=config.new_parts,
        domains=tuple(sorted({group.domain for group in groups} - {""})),
    )
    return ContextModel(model_config, network).to(encoder.backend.device), encoder


def train_heads(model: ContextModel, config: ContextTrainingConfig, cache: StateCache, seed: int) -> dict[str, float]:
    """Train the parser, the role labeler and the capsules on their own data, and return their validation scores."""
    scores = {}
    if config.treebanks:
        import_optional("conllu", "neural", "Reading treebanks")
        from mtgauge.training.context.structure_heads import train_structure_heads

        scores = train_structure_heads(model, Path(config.treebanks), cache, seed)
    if config.emotions and model.capsules is not None:
        scores |= train_capsules(model.capsules, Path(config.emotions), cache, seed)
    return scores


def _hash_run(
    groups: Sequence[TrainingGroup], mask: BoolArray, model: ContextModel, trainer: TrainerConfig, fingerprint: str
) -> str:
    """Hash everything that determines the run. The values and their order are part of the checkpoint format."""
    config = model.config
    encoder_values = config.encoder_name, fingerprint, config.hidden_size, config.vocab_size
    layer_counts = config.frozen_layer_count, config.lora_layer_count
    return compute_digest(
        [(g.task, g.source, g.reference, g.hypotheses, g.penalties, g.domain) for g in groups],
        mask.tolist(),
        (*encoder_values, *layer_counts, config.parts, config.domains, config.projection_size, config.lora_rank),
        (trainer.epochs, trainer.seed, trainer.learning_rate, trainer.batch_tokens, trainer.prior_precision),
        [float(tensor.double().sum()) for tensor in model.state_dict().values()],
    )
