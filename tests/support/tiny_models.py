"""Tiny encoders with random weights, saved as real model directories. They take milliseconds to run."""

import json
import string
import zlib
from pathlib import Path

import numpy as np

LETTERS = string.ascii_letters + string.digits + string.punctuation + "äöüßéÄÖÜ"
WORDS = "the a cat dog sat on mat is not der die das und ist nicht Katze Hund".split()  # noqa: SIM905
TAG_BIASES = [2.0, -0.5, 1.4, 0.6]  # With these, each label occurs.


def save_tiny_model(
    directory: Path, architecture: str = "bert", num_layers: int = 2, max_length: int = 64, seed: int = 0
) -> str:
    """Save a model of any transformers type with hidden_size=32, and return its path for the `model` option.

    Its tokenizer has a few words and splits other Latin text into letters; any other script is unknown.
    """
    import torch
    import transformers

    is_padding_first = architecture in ("bert", "distilbert")
    special_tokens = ["[PAD]", "[CLS]", "[SEP]", "[UNK]"] if is_padding_first else ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
    vocabulary = list(dict.fromkeys([*special_tokens, "[MASK]", *WORDS, *LETTERS, *(f"##{char}" for char in LETTERS)]))
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(vocabulary),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=num_layers,
        num_attention_heads=2,
        max_position_embeddings=max_length + (0 if is_padding_first else 2),
        pad_token_id=special_tokens.index("[PAD]"),
    )
    with torch.random.fork_rng(devices=[]):
        model = transformers.AutoModel.from_config(config)
    # The default initialization has zero biases and unit gains, which would hide a mistake in using them.
    for name, parameter in model.named_parameters():
        is_gain = "norm.weight" in name.lower()
        parameter.data = make_random_tensor(f"{name}{seed}", *parameter.shape) + is_gain
    model.save_pretrained(directory)
    _save_tokenizer(Path(directory), vocabulary)
    return str(directory)


def save_tiny_comet(directory: Path, model_class: str = "regression_metric", **changes: object) -> str:
    """Save a checkpoint in COMET's layout, on a tiny XLM-R. `unified_metric` is CometKiwi, `xcomet_metric` XCOMET."""
    import torch
    from safetensors.torch import load_file

    is_xcomet = model_class == "xcomet_metric"
    encoder_model = changes.get("encoder_model", "XLM-RoBERTa-XL" if is_xcomet else "XLM-RoBERTa")
    architecture = "xlm-roberta-xl" if encoder_model == "XLM-RoBERTa-XL" else "xlm-roberta"
    base_model = save_tiny_model(directory / "base", architecture, num_layers=3)
    config = {"class_identifier": model_class, "encoder_model": encoder_model, "pretrained_model": base_model}
    config |= {"layer_transformation": "sparsemax", "layer_norm": False, "hidden_sizes": [16, 8]}
    config |= {"activations": "Tanh", "final_activation": None, "dropout": 0.0}
    is_joint = is_xcomet or model_class == "unified_metric"
    config |= {"input_segments": ["mt", "src"], "sent_layer": "mix"} if is_joint else {"layer": "mix", "pool": "avg"}
    config |= {"input_segments": ["mt", "src", "ref"], "word_layer": 3} if is_xcomet else {}
    config |= changes
    weights = load_file(Path(base_model, "model.safetensors"))
    tensors = {f"encoder.model.{name}": tensor for name, tensor in weights.items() if "pooler" not in name}
    if "mix" in (config.get("layer"), config.get("sent_layer")):
        tensors["layerwise_attention.gamma"] = torch.tensor([0.8])
        for layer, logit in enumerate([0.1, -2.0, 0.5, 0.3]):
            tensors[f"layerwise_attention.scalar_parameters.{layer}"] = torch.tensor([logit])
    input_size = 32 * {"regression_metric": 6, "referenceless_regression_metric": 4}.get(model_class, 1)
    for index, shape in [(0, (16, input_size)), (3, (8, 16)), (6, (1, 8))]:
        tensors[f"estimator.ff.{index}.weight"] = 2 * make_random_tensor(f"weight{index}", *shape)
        tensors[f"estimator.ff.{index}.bias"] = make_random_tensor(f"bias{index}", shape[0]) + (
            0.6 if index == 6 else 0
        )
    if is_xcomet or config.get("word_level_training"):
        label_count = 4 if is_xcomet else 3
        tensors["hidden2tag.weight"] = 3 * make_random_tensor("hidden2tag", label_count, 32)
        tensors["hidden2tag.bias"] = torch.tensor(TAG_BIASES[:label_count])
    tensors |= {"wordloss.weight": torch.ones(4)} if is_xcomet else {}
    (directory / "checkpoints").mkdir()
    checkpoint = {"state_dict": tensors, "hyper_parameters": config, "pytorch-lightning_version": "2.6.0"}
    torch.save(checkpoint, directory / "checkpoints" / "model.ckpt")
    (directory / "hparams.yaml").write_text(json.dumps(config))
    return str(directory)


def embed_texts(encoder, texts: list[str]):
    """Compute the sentence embeddings of `texts` with a loaded `Encoder`, as sentence-transformers' `encode` does."""
    tokens = encoder.tokenizer([encoder.sentence_head.prompt + text for text in texts])
    return encoder.encode_tokens(tokens, sentences=True).embeddings


def make_random_tensor(name: str, *shape: int):
    """Make a tensor seeded by `name` that is the same under every library version, so golden values stay valid."""
    import torch

    return torch.from_numpy(np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.1, shape)).float()


def _save_tokenizer(directory: Path, vocabulary: list[str]) -> None:
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

    ids = {token: index for index, token in enumerate(vocabulary)}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"]))
    tokenizer.add_special_tokens(vocabulary[:5])
    tokenizer.save(str(directory / "tokenizer.json"))
    # No model_max_length, like many real tokenizers.
    config = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "cls", "sep", "unk", "mask")}
    config |= {"tokenizer_class": "PreTrainedTokenizerFast", "model_input_names": ["input_ids", "attention_mask"]}
    (directory / "tokenizer_config.json").write_text(json.dumps(config))
