"""Has transformers save a small random model of each variant that the toolkit imports."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file

RATE = 16000
LETTERS = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ETAON'É"]
PIECES = ["<unk>", "▁t", "▁the", "he", "▁", "t", "h", "e", "'"]
WAV2VEC2 = {
    "conv_dim": (12, 10, 10, 8, 8, 8, 14),
    "hidden_size": 24,
    "intermediate_size": 40,
    "num_attention_heads": 3,
    "num_hidden_layers": 2,
    "num_conv_pos_embedding_groups": 4,
}
LARGE = {"conv_bias": True, "do_stable_layer_norm": True, "feat_extract_norm": "layer"}
PARAKEET = {
    "hidden_size": 24,
    "intermediate_size": 40,
    "num_attention_heads": 3,
    "num_hidden_layers": 2,
    "subsampling_conv_channels": 6,
}


def randomize(model: Any) -> Any:
    """transformers starts with zero biases, unit gains and tiny weights, which hide mistakes."""
    for name, tensor in model.state_dict().items():
        if not tensor.is_floating_point():
            continue
        is_gain = tensor.dim() == 1 and name.endswith(("weight", "running_var"))
        if is_gain or name.endswith("original0"):
            tensor.uniform_(0.5, 1.5)
        elif tensor.dim() == 1:
            tensor.normal_(std=0.2)
        else:
            tensor.normal_(std=1.3 * tensor[0].numel() ** -0.5)
    return model


def write_json(path: str, value: object) -> None:
    Path(path).write_text(json.dumps(value))


def numbered(tokens: list[str]) -> dict[str, int]:
    return {token: i for i, token in enumerate(tokens)}


def save_processor(
    folder: str, vocabulary: object, extractor: dict[str, Any], **settings: Any
) -> Any:
    write_json("vocab.json", vocabulary)
    tokenizer = transformers.Wav2Vec2CTCTokenizer("vocab.json", **settings)
    features = transformers.Wav2Vec2FeatureExtractor(**extractor)
    transformers.Wav2Vec2Processor(features, tokenizer).save_pretrained(folder)
    return tokenizer


def wav2vec2(tokenizer: Any, family: str = "Wav2Vec2", **settings: Any) -> Any:
    config = getattr(transformers, family + "Config")(
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        **WAV2VEC2 | settings,
    )
    return randomize(getattr(transformers, family + "ForCTC")(config))


def make_old(folder: str, **tokenizer_config: Any) -> None:
    """Rewrites a folder as transformers saved one in 2021."""
    processor = Path(folder, "processor_config.json")
    extractor = json.loads(processor.read_text())["feature_extractor"]
    write_json(f"{folder}/preprocessor_config.json", extractor)
    processor.unlink()
    write_json(f"{folder}/tokenizer_config.json", tokenizer_config)
    tensors = {
        name.replace("parametrizations.weight.original0", "weight_g").replace(
            "parametrizations.weight.original1", "weight_v"
        ): tensor.clone()
        for name, tensor in load_file(f"{folder}/model.safetensors").items()
    }
    save_file(tensors, f"{folder}/model.safetensors", {"format": "pt"})


def wav2vec2_variants() -> Iterator[tuple[str, int]]:
    tokenizer = save_processor("base", numbered(LETTERS), {})
    wav2vec2(tokenizer).save_pretrained("base")
    make_old("base", do_lower_case=True)
    yield "base", RATE

    tokenizer = save_processor("large", numbered(LETTERS), {})
    model = wav2vec2(tokenizer, **LARGE).half()
    model.save_pretrained("large", max_shard_size="20KB", save_original_format=False)
    assert Path("large/model.safetensors.index.json").exists()
    yield "large", RATE

    # As XLS-R is fine-tuned: the blank is not first, and <s> and </s> are added after it.
    vocabulary = numbered([*"añb|ç", "[UNK]", "[PAD]"])
    special = {"unk_token": "[UNK]", "pad_token": "[PAD]"}
    for folder in ("xls-r", "old-xls-r"):
        tokenizer = save_processor(folder, vocabulary, {}, **special)
        wav2vec2(tokenizer, **LARGE).bfloat16().save_pretrained(folder)
    make_old("old-xls-r")
    write_json("old-xls-r/special_tokens_map.json", special)
    write_json("old-xls-r/added_tokens.json", {"<s>": 7, "</s>": 8})
    yield from (("xls-r", RATE), ("old-xls-r", RATE))

    extractor = {"do_normalize": False, "sampling_rate": 8000}
    vocabulary = numbered([*"ab_c", *LETTERS[:4]])
    tokenizer = save_processor("odd", vocabulary, extractor, word_delimiter_token="_")
    wav2vec2(
        tokenizer,
        conv_dim=(9, 7, 11),
        conv_kernel=(7, 4, 5),
        conv_stride=(4, 5, 3),
        num_conv_pos_embeddings=15,
        hidden_act="relu",
        feat_extract_activation="swish",
        feat_proj_dropout=0.2,
        adapter_attn_dim=4,  # This has no effect while the norms come last.
    ).save_pretrained("odd")
    yield "odd", 8000


def mms_variants() -> Iterator[tuple[str, int]]:
    languages = {"eng": LETTERS, "ell-x_y": [*"αβγ|δεζηθικλ", *LETTERS[:4]]}
    vocabulary = {name: numbered(tokens) for name, tokens in languages.items()}
    for language in reversed(languages):
        tokenizer = save_processor("mms", vocabulary, {}, target_lang=language)
        model = wav2vec2(tokenizer, adapter_attn_dim=5, **LARGE)
        adapter = {name: tensor.data for name, tensor in model._get_adapters().items()}
        save_file(adapter, f"mms/adapter.{language}.safetensors", {"format": "pt"})
    # As after fine-tuning: the model's own adapters are not those of its language's file.
    randomize(model).save_pretrained("mms")
    yield from (("mms", RATE), ("mms:eng", RATE), ("mms:ell-x_y", RATE))


def hubert_variants() -> Iterator[tuple[str, int]]:
    variants: dict[str, dict[str, Any]] = {
        "hubert-large": LARGE,
        "hubert-plain": {"feat_proj_layer_norm": False},
        "hubert-batch-norm": {"conv_pos_batch_norm": True},
    }
    for folder, settings in variants.items():
        tokenizer = save_processor(folder, numbered(LETTERS), {})
        wav2vec2(tokenizer, "Hubert", **settings).save_pretrained(folder)
        yield folder, RATE


def save_parakeet(folder: str, extractor: dict[str, Any], **settings: Any) -> None:
    merges = [("▁", "t"), ("h", "e"), ("▁t", "he")]
    pieces = tokenizers.Tokenizer(tokenizers.models.BPE(numbered(PIECES), merges))
    pieces.decoder = tokenizers.decoders.Metaspace()
    tokenizer = transformers.ParakeetTokenizer(
        tokenizer_object=pieces, unk_token="<unk>", pad_token="<pad>"
    )
    features = transformers.ParakeetFeatureExtractor(**extractor)
    transformers.ParakeetProcessor(features, tokenizer).save_pretrained(folder)
    config = transformers.ParakeetCTCConfig(
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        encoder_config=PARAKEET | settings,
    )
    randomize(transformers.ParakeetForCTC(config)).save_pretrained(folder)


def parakeet_variants() -> Iterator[tuple[str, int]]:
    save_parakeet("parakeet", {})
    yield "parakeet", RATE

    extractor = {"feature_size": 36, "sampling_rate": 8000, "preemphasis": None}
    save_parakeet(
        "odd-parakeet",
        extractor | {"n_fft": 256, "win_length": 201, "hop_length": 77},
        num_mel_bins=36,
        subsampling_factor=4,
        subsampling_conv_kernel_size=5,
        subsampling_conv_stride=3,
        subsampler_hidden_act="silu",
        hidden_act="gelu",
        conv_kernel_size=5,
        attention_bias=False,
        convolution_bias=False,
        scale_input=False,
    )
    yield "odd-parakeet", 8000


def write_variants() -> Iterator[tuple[str, int]]:
    """Writes folders here, and gives each model's name and sampling rate."""
    torch.manual_seed(1)
    yield from wav2vec2_variants()
    yield from mms_variants()
    yield from hubert_variants()
    yield from parakeet_variants()
