"""A new, untrained Marian model and its SentencePiece vocabulary."""

import io
import json
import re
from collections.abc import Iterable
from pathlib import Path

import sentencepiece
import torch
from transformers import MarianConfig, MarianMTModel

from mtgauge.errors import InputError
from mtgauge.translation.engines import save_model
from mtgauge.translation.marian.config import MAX_TOKENS, ArchitectureConfig


def create_model(texts: Iterable[str], architecture: ArchitectureConfig, directory: Path, seed: int) -> None:
    """Learn a vocabulary from `texts` in both languages, and save it in `directory` with random weights."""
    try:
        vocab_size = _write_vocabulary(texts, architecture.vocab_size, directory)
    except RuntimeError as error:
        problem = str(error).strip()
        if match := re.search(r"required_chars\. \d+ vs (\d+)", problem):
            problem = f"its characters and the 256 bytes need at least {match[1]} entries. Raise that value"
        raise InputError(
            f"Cannot learn a vocabulary from data.seed with model.vocabulary={architecture.vocab_size}: {problem}."
        ) from error
    # Marian's decoder starts from a zero vector, which transformers stores as the last token, <pad>.
    pad_id = vocab_size - 1
    config = MarianConfig(
        vocab_size=vocab_size,
        d_model=architecture.hidden_size,
        encoder_layers=architecture.num_layers,
        decoder_layers=architecture.num_layers,
        encoder_attention_heads=architecture.num_heads,
        decoder_attention_heads=architecture.num_heads,
        encoder_ffn_dim=4 * architecture.hidden_size,
        decoder_ffn_dim=4 * architecture.hidden_size,
        max_position_embeddings=MAX_TOKENS,
        activation_function="relu",
        scale_embedding=True,
        pad_token_id=pad_id,
        decoder_start_token_id=pad_id,
    )
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(seed)
        model = MarianMTModel(config)
        # Scaled token embeddings must be about as large as the positional encodings, which would otherwise dominate.
        model.model.shared.weight[:pad_id].normal_(std=0.7 * architecture.hidden_size**-0.5)
    model.generation_config.suppress_tokens = [pad_id]
    save_model(model, directory)


def _write_vocabulary(texts: Iterable[str], max_size: int, directory: Path) -> int:
    model_buffer = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model_buffer,
        model_type="bpe",
        vocab_size=max_size,
        hard_vocab_limit=False,
        # Rare characters are encoded as bytes, so no text is lost to an unknown token.
        byte_fallback=True,
        # The default, NFKC, would convert Chinese punctuation to ASCII in every translation.
        normalization_rule_name="identity",
        eos_id=0,
        unk_id=1,
        bos_id=-1,
        minloglevel=2,
    )
    for name in ("source.spm", "target.spm"):
        (directory / name).write_bytes(model_buffer.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model_buffer.getvalue())
    tokens = [*processor.id_to_piece(list(range(len(processor)))), "<pad>"]
    (directory / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    tokenizer_config = {"tokenizer_class": "MarianTokenizer", "model_max_length": MAX_TOKENS}
    (directory / "tokenizer_config.json").write_text(json.dumps(tokenizer_config))
    return len(tokens)
