"""The ablation of `context`'s parts on validation data, and meta-learning against plain training.

python benchmarks/context_parts.py ablation WORK_DIRECTORY [+PART|-PART ...]
python benchmarks/context_parts.py unseen WORK_DIRECTORY

The ablation trains for one epoch on WMT21, and evaluates on the validation sources of all eight MQM sets.
"""

import copy
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from context_data import MQM_PATHS, PARALLEL_PATHS, VALIDATION_FRACTION, load_training_tables
from timing import DATA, print_row

from mtgauge.metrics.context.alignment import compute_idf
from mtgauge.metrics.context.capsules import EmotionCapsules
from mtgauge.models.training import choose_training_backend
from mtgauge.stats.agreement import acc_eq, segment_accuracies
from mtgauge.training.context.config import DEFAULT_PARTS, PARTS, ContextTrainingConfig
from mtgauge.training.context.dataset import StateCache, build_dataset
from mtgauge.training.context.emotion_head import BATCH_SIZE, EPOCHS, INNER_LR, OUTER_LR, PRIOR_PRECISION, load_emotions
from mtgauge.training.context.loss import RankingObjective
from mtgauge.training.context.maml import adapt_parameters
from mtgauge.training.context.pipeline import META_EPISODE_COUNT, build_training_groups, initialize_model, train_heads
from mtgauge.training.context.trainer import TrainerConfig, fit_meta_model, fit_model, score_groups

TREEBANKS, EMOTIONS = DATA / "treebanks", DATA / "emotion" / "xed"
UNSEEN_LANGUAGE, SHOT_COUNT, TRIAL_COUNT = "pl", 64, 5


def build_config(parts):
    treebanks = TREEBANKS if {"syntax", "roles"} & set(parts) else None
    emotions = EMOTIONS if "emotion" in parts else None
    return ContextTrainingConfig(start="new", parts=parts, treebanks=treebanks, emotions=emotions)


def run_ablation(work_directory, *changes):
    tables, trainer_config = load_training_tables(), TrainerConfig(epochs=1)
    config = ContextTrainingConfig(start="new", parallel=PARALLEL_PATHS)
    groups, is_validation = build_training_groups(tables, VALIDATION_FRACTION, 0, config)
    # With `syntax`, the tokens get character offsets, so that one dataset serves every variant.
    first_model, encoder = initialize_model(build_config(["syntax"]), groups)
    cache = StateCache(encoder, first_model.config, work_directory)
    texts = cache.encode_groups(groups)
    first_model.idf.copy_(torch.from_numpy(compute_idf(texts, first_model.config.vocab_size)))
    dataset = build_dataset(groups, texts, first_model)
    wmt21_tasks = [task for task, name in enumerate(tables) if name.startswith("wmt21")]
    is_wmt21 = np.isin(dataset.tasks, wmt21_tasks) & ~is_validation
    sources = {groups[index].source for index in np.flatnonzero(is_wmt21)}
    is_synthetic = (dataset.tasks == len(tables)) & np.array([group.source in sources for group in groups])
    validation, baseline = np.flatnonzero(is_validation & (dataset.tasks < len(MQM_PATHS))), None
    for change in ["default", *(changes or [("-" if part in DEFAULT_PARTS else "+") + part for part in PARTS])]:
        torch.manual_seed(0)
        parts = [part for part in PARTS if (part in DEFAULT_PARTS) != (part == change[1:])]
        model, _ = initialize_model(build_config(parts), groups)
        model.idf.copy_(first_model.idf)
        head_scores = train_heads(model, build_config(parts), cache, 0)
        objective = RankingObjective(model.eval(), dataset, choose_training_backend("auto"), len(tables))
        training = np.flatnonzero(is_wmt21 | is_synthetic if "synthetic" in parts else is_wmt21)
        start = time.process_time()
        fit_model(objective, training, validation, trainer_config, work_directory / f"ablation{change}.safetensors")
        if "meta" in parts:
            fit_meta_model(objective, np.flatnonzero(is_wmt21), trainer_config, META_EPISODE_COUNT)
        seconds = time.process_time() - start
        grids_by_task = score_groups(objective, validation).values()
        accuracies = [segment_accuracies(*grids, acc_eq(*grids).threshold) for grids in grids_by_task]
        baseline = baseline or accuracies
        differences = [variant - default for variant, default in zip(accuracies, baseline, strict=True)]
        margin = 1.96 * np.sqrt(sum(values.var() / len(values) for values in differences)) / len(differences)
        mean, gain = (np.mean([values.mean() for values in by_task]) for by_task in (accuracies, differences))
        print_row([change, f"{mean:.3f}", f"{gain:+.3f} ±{margin:.3f}", f"{seconds:.0f} s", head_scores])


def evaluate_unseen_language(work_directory):
    """Adapt capsules to a few lines of a language that they were not trained on. Both methods see as many batches."""
    model, encoder = initialize_model(build_config(["emotion"]), [])
    dataset = load_emotions(EMOTIONS, StateCache(encoder, model.config, work_directory), 0)
    is_unseen, is_validation = dataset.languages == UNSEEN_LANGUAGE, dataset.validation_mask
    training = np.flatnonzero(~is_unseen & ~is_validation)
    # Only lines whose English original is in the validation set are unseen in every language.
    support, validation = np.flatnonzero(is_unseen & ~is_validation), np.flatnonzero(is_unseen & is_validation)
    for method in ("meta-learning", "plain"):
        torch.manual_seed(0)
        rng, capsules = np.random.default_rng(0), EmotionCapsules(model.config.hidden_size)
        if method == "plain":
            optimizer = torch.optim.Adam(capsules.parameters(), OUTER_LR)
            for batch in rng.choice(training, (EPOCHS * len(training) // BATCH_SIZE, 2 * BATCH_SIZE)):
                optimizer.zero_grad()
                dataset.compute_loss(capsules, batch).backward()
                optimizer.step()
        else:
            dataset.fit_capsules(capsules, training, rng)
        scores = []
        for trial in range(TRIAL_COUNT):
            adapted = copy.deepcopy(capsules).train()
            batch = np.random.default_rng(trial).choice(support, SHOT_COUNT, replace=False)
            losses = [partial(dataset.compute_loss, adapted, batch)] * 5
            adapt_parameters(list(adapted.parameters()), losses, INNER_LR, PRIOR_PRECISION)
            scores.append(dataset.compute_f1(adapted, validation))
        zero_shot = dataset.compute_f1(capsules, validation)
        print_row([method, len(validation), f"{zero_shot:.3f}", f"{np.mean(scores):.3f} ±{np.std(scores):.3f}"])


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(exist_ok=True)
    {"ablation": run_ablation, "unseen": evaluate_unseen_language}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
