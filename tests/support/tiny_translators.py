"""Tiny sequence-to-sequence models with random weights, saved as real model directories."""

import io
import itertools
import json

TEXTS = ["der Hund ist gross", "die Katze", "das Haus ist nicht klein und die Maus ist hier"]


def make_tokenizer(directory, family):
    import sentencepiece
    import transformers

    model_buffer = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS), model_writer=model_buffer, vocab_size=40, hard_vocab_limit=False, minloglevel=2
    )
    spm_path, vocab_path = directory / "pieces.spm", directory / "pieces.json"
    spm_path.write_bytes(model_buffer.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model_buffer.getvalue())
    pieces = processor.id_to_piece(list(range(3, len(processor))))
    if family == "marian":
        vocab_path.write_text(json.dumps(dict(zip(["</s>", "<unk>", ">>eng<<", *pieces, "<pad>"], itertools.count()))))
        return transformers.MarianTokenizer(str(spm_path), str(spm_path), str(vocab_path))
    if family == "t5":
        scored_pieces = [(piece, -1.0) for piece in ["<pad>", "</s>", "<unk>", *pieces]]
        return transformers.T5Tokenizer(vocab=scored_pieces, extra_ids=0)
    ids = {piece: index for index, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", *pieces])}
    if family == "m2m100":
        vocab_path.write_text(json.dumps(ids))
        return transformers.M2M100Tokenizer(str(vocab_path), str(spm_path), src_lang="de")
    return transformers.NllbTokenizer(vocab=ids, merges=[], src_lang="deu_Latn")


def save_tiny_translator(directory, family, seed=0):
    import torch
    import transformers

    tokenizer = make_tokenizer(directory, family)
    pad_id, eos_id = tokenizer.pad_token_id, tokenizer.eos_token_id
    vocab_size = max(tokenizer.get_vocab().values()) + 1
    if family == "m2m100":
        vocab_size = max(tokenizer.lang_token_to_id.values()) + 1 + tokenizer.num_madeup_words
    dimensions = {"d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    if family != "t5":
        sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
        dimensions = {f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in sizes.items()}
        dimensions |= {"max_position_embeddings": 96, "scale_embedding": True}
    model_type = {"m2m100": "m2m_100", "nllb": "m2m_100"}.get(family, family)
    start_id = eos_id if model_type == "m2m_100" else pad_id
    ids = {"pad_token_id": pad_id, "eos_token_id": eos_id, "decoder_start_token_id": start_id}
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(model_type, vocab_size=vocab_size, d_model=16, **dimensions, **ids)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if "positions" not in name and "norm" not in name:
                parameter.normal_(std=0.3 if "shared" in name else 1.0)
        # As in trained models, padding is a zero vector and the ordinary pieces are the likely ones.
        embeddings = model.get_input_embeddings().weight
        embeddings[:4] *= 0.1
        embeddings[pad_id], embeddings[35:] = 0, embeddings[35:] * 0.1
    model.generation_config.forced_eos_token_id = None
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return model, tokenizer
