#!/usr/bin/env python3
"""Trains the small network that tells music from speech, and prints src/feat/music-weights.inc.

It needs PyTorch, ffmpeg and compute-fbank-feats. docs/silence.md lists the recordings.
"""

import argparse
import io
import struct
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np  # type: ignore[import-not-found]
import torch  # type: ignore[import-not-found]
from torch.nn import functional  # type: ignore[import-not-found]

# These must agree with src/feat/music-detector.cc.
BANDS, LOWEST_HZ, HIGHEST_HZ = 24, 150, 3400
MEAN_REACH, STRIDE, KERNEL, CHANNELS = 50, 4, 6, 24
DILATIONS = (1, 2, 4, 8, 16)

RATE = 16000
FILTERBANKS = ((8000, 40), (16000, 40), (16000, 23), (16000, 80), (8000, 23), (16000, 64))
EXAMPLE_FRAMES, BATCH = 600, 24
# Speech that is taken for music is lost, which is the worse error.
COST_OF_SPEECH = 2.0
NATS_PER_DECIBEL = 0.2303

random = np.random.default_rng(0)


def read_clips(folder: Path, count: int, seconds: int) -> list[np.ndarray]:
    """About so many clips, spread evenly over the folder's recordings."""
    paths = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix in (".wav", ".flac", ".ogg", ".opus") and not path.is_symlink()
    )
    clips = []
    per_file = max(1, count // len(paths))
    for path in paths[:: max(1, len(paths) // count)]:
        command = ["ffmpeg", "-v", "error", "-i", str(path), "-t", str(per_file * seconds)]
        command += ["-ac", "1", "-ar", str(RATE), "-f", "f32le", "-"]
        samples = np.frombuffer(subprocess.check_output(command, stdin=subprocess.DEVNULL), "f4")
        clips += np.split(samples, range(seconds * RATE, len(samples), seconds * RATE))
    return [clip for clip in clips if len(clip) > RATE // 2 and clip.std() > 1e-3]


def resample(samples: np.ndarray, factor: float) -> np.ndarray:
    padded = -(-len(samples) // RATE) * RATE
    spectrum = np.fft.rfft(samples, padded)
    return np.fft.irfft(spectrum, round(padded * factor))[: int(len(samples) * factor)]


def change_speed(samples: np.ndarray) -> np.ndarray:
    return resample(samples, random.choice([0.6, 0.7, 0.8, 0.9, 1.1, 1.2, 1.4]))


def reverberate(samples: np.ndarray) -> np.ndarray:
    decay = 10 ** (-3 * np.arange(RATE) / RATE / random.uniform(0.2, 1.5))
    response = random.normal(size=RATE) * decay
    response[0] = np.linalg.norm(response) * 10 ** (random.uniform(-8, 10) / 20)
    size = 1 << (len(samples) + RATE).bit_length()
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples)]


def synthesize_tune() -> np.ndarray:
    """Up to three voices of held or plucked notes or chords, as a telephone system might play."""
    tune = np.zeros(13 * RATE)
    beat = random.uniform(0.15, 0.7)
    for _ in range(random.choice([1, 1, 2, 3])):
        step = beat * random.choice([1, 1, 2, 4])
        decay = random.uniform(1, 10) if random.random() < 0.7 else 0
        seconds = min(2.9, step * (random.integers(1, 4) if decay else 1))
        time = np.arange(int(RATE * seconds)) / RATE
        ramp = np.minimum(1, np.minimum(time, time[-1] - time) / random.uniform(0.003, 0.04))
        harmonics = np.arange(1, random.integers(2, 9))[:, None]
        strengths = harmonics ** -random.uniform(0.7, 2.5)
        pitches = random.uniform(110, 600) * 2 ** (np.array([0, 2, 4, 5, 7, 9, 11, 12]) / 12)
        notes = [(strengths * np.sin(2 * np.pi * p * harmonics * time)).sum(0) for p in pitches]
        chord = [0, 2, 4][: random.integers(1, 4)]
        notes = [sum(notes[(i + k) % len(notes)] for k in chord) for i in range(len(notes))]
        for start in (np.arange(0, 10, step) * RATE).astype(int):
            note = notes[random.integers(len(notes))]
            tune[start : start + len(time)] += ramp * np.exp(-decay * time) * note
    return tune[: 10 * RATE]


def synthesize_beeps() -> np.ndarray:
    """Short tones with gaps, as of a keypad. A model may have been taught to read them."""
    time = np.arange(int(random.uniform(0.08, 0.25) * RATE)) / RATE
    gap = np.zeros(int(random.uniform(0.02, 0.3) * RATE))
    pitches = random.choice(random.uniform(300, 3200, 4), 25)
    beeps = np.concatenate([np.r_[np.sin(2 * np.pi * pitch * time), gap] for pitch in pitches])
    return beeps + random.normal(size=len(beeps)) * 10 ** random.uniform(-3.5, -1.5)


def band_weights(rate: int, filters: int) -> np.ndarray:
    low, high, first, last = (np.log1p(hz / 700) for hz in (20, rate / 2, LOWEST_HZ, HIGHEST_HZ))
    centres = np.linspace(low, high, filters + 2)[1:-1]
    bands = np.linspace(first, last, BANDS)
    width = max(centres[1] - centres[0], bands[1] - bands[0])
    weights = np.maximum(0, 1 - np.abs(bands[:, None] - centres) / width)
    return weights / weights.sum(1, keepdims=True)


def log_energies(clips: list[np.ndarray]) -> torch.Tensor:
    """[frames, BANDS] of all the clips, each at one power and through one of the filterbanks."""
    results = []
    for index, (rate, filters) in enumerate(FILTERBANKS):
        archive = b""
        for clip in clips[index :: len(FILTERBANKS)]:
            samples = clip if rate == RATE else resample(clip, rate / RATE)
            samples = samples * 20000 / np.abs(samples).max()
            with wave.open(file := io.BytesIO(), "wb") as writer:
                writer.setparams((1, 2, rate, 0, "NONE", ""))
                writer.writeframes(samples.astype("<i2").tobytes())
            archive += b"u " + file.getvalue()
        command = ["compute-fbank-feats", f"--sample-frequency={rate}", f"--num-mel-bins={filters}"]
        table = io.BytesIO(subprocess.check_output([*command, "ark:-", "ark:-"], input=archive))
        while header := table.read(17):
            rows = struct.unpack("<8xi5x", header)[0]
            frames = np.frombuffer(table.read(4 * rows * filters), "f4").reshape(rows, filters)
            bands = frames @ band_weights(rate, filters).T
            results.append(bands - np.log(np.exp(bands).sum(1).mean()))
    order = random.permutation(len(results))
    return torch.tensor(np.concatenate([results[i] for i in order]), dtype=torch.float32)


def uniform(low: float, high: float) -> torch.Tensor:
    return torch.empty(BATCH, 1, 1).uniform_(low, high)


def draw(pool: torch.Tensor, low_db: float, high_db: float, chance: float = 1) -> torch.Tensor:
    """Excerpts at random tempos, levels and tilts. Each is inaudible but with the given chance."""
    starts = torch.randint(len(pool) - 2 * EXAMPLE_FRAMES, (BATCH, 1))
    places = starts + torch.arange(EXAMPLE_FRAMES) * uniform(0.6, 1.25)[:, 0].where(
        torch.rand(BATCH, 1) < 0.3, 1
    ).double()
    levels = uniform(low_db, high_db).where(uniform(0, 1) < chance, -80) * NATS_PER_DECIBEL
    return pool[places.long()] + levels + torch.randn(BATCH, 1, 1) * torch.linspace(-1, 1, BANDS)


def make_batch(
    speech: torch.Tensor, music: torch.Tensor, noise: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Speech, music, or one spliced to the other. Speech over music counts as speech."""
    spoken = draw(speech, 0, 0).exp() + draw(music, -22, 2, 0.4).exp()
    spoken += draw(noise, -35, 0, 0.4).exp()
    played = (draw(music, 0, 0).exp() + draw(noise, -45, -20, 0.3).exp()) * uniform(-6, 1.5).exp()
    begin = uniform(-1.2, 1.2) * EXAMPLE_FRAMES
    frame = torch.arange(EXAMPLE_FRAMES)[:, None]
    is_music = ((frame > begin) & (frame < begin + uniform(0.15, 1) * EXAMPLE_FRAMES)) ^ (
        uniform(0, 1) < 0.35
    )
    targets = functional.avg_pool1d(is_music.float().transpose(1, 2), STRIDE)
    return played.where(is_music, spoken).log().transpose(1, 2), targets


def forward(layers: list[torch.nn.Conv1d], energies: torch.Tensor) -> torch.Tensor:
    sums = functional.pad(energies, (MEAN_REACH + 1, MEAN_REACH), mode="replicate").cumsum(2)
    width = 2 * MEAN_REACH + 1
    hidden = layers[0](energies - (sums[..., width:] - sums[..., :-width]) / width).relu()
    for layer in layers[1:-1]:
        hidden = hidden + layer(hidden).relu()
    return layers[-1](hidden)


def train(speech: torch.Tensor, music: torch.Tensor, steps: int) -> list[torch.nn.Conv1d]:
    noise = log_energies([random.normal(size=20 * RATE) for _ in FILTERBANKS])
    convolution = torch.nn.Conv1d
    layers = [convolution(BANDS, CHANNELS, KERNEL, STRIDE, (KERNEL - STRIDE) // 2)]
    layers += [convolution(CHANNELS, CHANNELS, 3, padding=d, dilation=d) for d in DILATIONS]
    layers += [convolution(CHANNELS, 1, 1)]
    optimizer = torch.optim.AdamW(torch.nn.ModuleList(layers).parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, steps, pct_start=0.1)
    total = 0.0
    for step in range(1, steps + 1):
        energies, targets = make_batch(speech, music, noise)
        costs = targets + (1 - targets) * COST_OF_SPEECH
        log_odds = forward(layers, energies)
        loss = functional.binary_cross_entropy_with_logits(log_odds, targets, costs)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        total += loss.item()
        if step % 1000 == 0:
            print(f"step {step}: loss {total / 1000:.3f}", file=sys.stderr)
            total = 0.0
    return layers


def print_weights(layers: list[torch.nn.Conv1d]) -> None:
    print("// Written by tools/train-music-detector.py. Each layer has its biases, and then weights")
    print("// [taps, inputs, outputs], in 128ths.")
    for layer in layers:
        values = torch.cat([layer.bias, layer.weight.permute(2, 1, 0).flatten()])
        for row in (values * 128).round().int().split(CHANNELS):
            print("".join(f"{value}," for value in row.tolist()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speech", type=Path, nargs="+", required=True, metavar="FOLDER")
    parser.add_argument("--music", type=Path, nargs="+", required=True, metavar="FOLDER")
    parser.add_argument("--steps", type=int, default=24000)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)

    speech = [clip for folder in arguments.speech for clip in read_clips(folder, 250, 12)]
    speech += [reverberate(clip) for clip in speech[::2]] + [change_speed(c) for c in speech[1::2]]
    speech += [synthesize_beeps() for _ in range(60)]
    music = [clip for folder in arguments.music for clip in read_clips(folder, 200, 10)]
    music += [change_speed(clip) for clip in music] + [synthesize_tune() for _ in range(400)]
    print_weights(train(log_energies(speech), log_energies(music), arguments.steps))


if __name__ == "__main__":
    main()
