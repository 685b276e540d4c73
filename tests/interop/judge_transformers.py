"""Has transformers and the toolkit score the same audio, and fails if the two disagree.

judge_transformers.py small                   a small random model of each variant, made here
judge_transformers.py real MODEL AUDIO...     a folder, or hf:OWNER/NAME; the audio is 16 kHz

The toolkit's programs must be on the PATH. Files are written in the current folder.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
import transformers
from transformers.models.auto.tokenization_auto import get_tokenizer_config
from transformers_variants import write_variants

REAL_TOLERANCE = 0.01
SMALL_TOLERANCE = 0.001
# Of a small model's log-posteriors over time. Much less, and wrong weights might pass.
LEAST_SPREAD = 0.3


@dataclass
class Reference:
    """A model as transformers loads it, by the name that the toolkit is given."""

    name: str

    def __post_init__(self) -> None:
        source, _, language = self.name.removeprefix("hf:").partition(":")
        choice = {"target_lang": language} if language else {}
        self.extractor = transformers.AutoFeatureExtractor.from_pretrained(source)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(source, **choice)
        self.model = transformers.AutoModelForCTC.from_pretrained(
            source, dtype=torch.float32
        ).eval()
        if language:
            self.model.load_adapter(language)
        # Decoding drops the blank by its name. pad_token_id may be another language's.
        ids = list(range(self.model.config.vocab_size))
        tokens = self.tokenizer.convert_ids_to_tokens(ids)
        self.columns = [ids.pop(tokens.index(self.tokenizer.pad_token)), *ids]
        # transformers 5 saves a delimiter of the user's own, and loads "|" in its place.
        self.delimiter = get_tokenizer_config(source).get(
            "word_delimiter_token", getattr(self.tokenizer, "word_delimiter_token", None)
        )

    def scores(self, path: str) -> Any:
        samples, rate = soundfile.read(path, dtype="float32")
        inputs = self.extractor(samples, sampling_rate=rate, return_tensors="pt")
        with torch.no_grad():
            logits = self.model(**inputs).logits[0]
        if "input_features" in inputs:  # Parakeet's last frame may be only padding.
            frames = inputs["attention_mask"].sum(-1)
            logits = logits[: self.model._get_subsampling_output_length(frames)]
        return logits.log_softmax(-1)[:, self.columns].numpy()

    def units(self) -> list[str]:
        special = self.tokenizer.all_special_tokens
        lower = getattr(self.tokenizer, "do_lower_case", False)

        def unit(token: str) -> str:
            if token == self.delimiter:
                return "<SPACE>"
            return token.lower() if lower and token not in special else token

        return [unit(t) for t in self.tokenizer.convert_ids_to_tokens(self.columns[1:])]


def run(*command: str) -> str:
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return result.stdout


def our_scores(name: str, paths: list[str]) -> Iterator[Any]:
    Path("wav.scp").write_text("".join(f"u{i} {p}\n" for i, p in enumerate(paths)))
    run("compute-model-feats", name, "scp:wav.scp", "ark:feats.ark")
    options = ("--apply-log", "--precision=fp32")
    text = run("net-output-extract", *options, name, "ark:feats.ark", "ark,t:-")
    for body in re.findall(r"\[\s*(.*?)\s*\]", text, re.DOTALL):
        yield np.array([row.split() for row in body.splitlines()], dtype=float)


def our_units(name: str) -> list[str]:
    lines = run("net-model-info", name).splitlines()
    return next(line.split()[1:] for line in lines if line.startswith("units "))


def agrees(name: str, paths: list[str], tolerance: float) -> bool:
    reference = Reference(name)
    theirs = [reference.scores(path) for path in paths]
    ours = list(our_scores(name, paths))
    if (shapes := [s.shape for s in ours]) != (wanted := [s.shape for s in theirs]):
        print(f"{name}: FAILED: our scores are {shapes}, and theirs {wanted}")
        return False
    if (units := our_units(name)) != reference.units():
        print(f"{name}: FAILED: our units are {json.dumps(units)}, not {reference.units()}")
        return False
    difference = np.abs(np.concatenate(ours) - np.concatenate(theirs)).max()
    spread = np.concatenate(theirs).std(axis=0).mean()
    good = bool(difference <= tolerance and spread >= LEAST_SPREAD)
    print(
        f"{name}: {'agrees' if good else 'FAILED'}: largest difference {difference:.2g}"
        f" in {sum(map(len, theirs))} frames, whose spread is {spread:.2g}"
    )
    return good


def write_audio(rate: int) -> list[str]:
    """Noisy chirps that swell and fade, with an offset. The lengths leave various remainders."""
    random = np.random.default_rng(rate)
    paths = []
    for length in (2560, 9001, 20479):
        time = np.arange(length) / rate
        chirp = np.sin(2 * np.pi * (200 + 900 * time) * time) * np.sin(11 * time) ** 2
        noise = random.normal(size=length) * (1.1 + np.sin(37 * time))
        paths.append(f"{rate}-{length}.wav")
        soundfile.write(paths[-1], 0.4 * chirp + 0.03 * noise + 0.02, rate, "PCM_16")
    return paths


def decode_once(paths: list[str]) -> list[str]:
    """Two decoders of a lossy format give different samples, so both sides get a WAV file."""
    copies = [f"real-{i}.wav" for i in range(len(paths))]
    for path, copy in zip(paths, copies, strict=True):
        soundfile.write(copy, *soundfile.read(path, dtype="int16"))
    return copies


def main() -> bool:
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    match sys.argv[1:]:
        case ["small"]:
            results = [
                agrees(name, write_audio(rate), SMALL_TOLERANCE)
                for name, rate in write_variants()
            ]
            return all(results)
        case ["real", name, *paths] if paths:
            return agrees(name, decode_once(paths), REAL_TOLERANCE)
    sys.exit(__doc__)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
