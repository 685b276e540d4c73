"""Prints the speed, WER and peak memory of a published model in Ossicle and in its peers.

Each engine is a process on one thread. All take their turn on a file before any goes on to the
next, so a host whose speed drifts treats them alike. Features count, and loading does not.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from transformers import AutoProcessor

PEERS = Path(__file__).with_name("published_peers.py")
RATE = 16000
WER_ALLOWANCE = 0.3


class Engine:
    """A process that answers each file's name with its seconds and its result."""

    def __init__(self, name, command):
        self.name = name
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.seconds = 0.0
        self.lines = []

    def ask(self, path):
        print(path, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().split()
        if not answer:
            sys.exit(f"{self.name} failed on {path}.")
        return float(answer[0]), answer[1:]

    def close(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.megabytes = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
        self.process.communicate()


def start_engines(args):
    ours = [f"{args.build}/tests/time-recognition", "--print-args=false"]
    model = args.model if Path(args.model).is_dir() else f"hf:{args.model}"
    peer_precisions = ["fp32", "int8"]
    our_precisions = ["fp32", "auto"]
    # Without its instructions, bf16 is far slower than fp32.
    if "_bf16" in Path("/proc/cpuinfo").read_text():
        peer_precisions.append("bf16")
        our_precisions.append("bf16")
    python = [sys.executable, "-W", "ignore", PEERS]
    if not (args.onnx / "int8.onnx").exists():
        args.onnx.mkdir(parents=True, exist_ok=True)
        subprocess.run([*python, "export", args.model, args.onnx], check=True)
    commands = {f"ossicle-{p}": [*ours, f"--precision={p}", model] for p in our_precisions}
    commands |= {f"pytorch-{p}": [*python, f"pytorch-{p}", args.model] for p in peer_precisions}
    for name in ("onnxruntime-fp32", "onnxruntime-int8"):
        commands[name] = [*python, name, args.onnx]
    return [Engine(name, command) for name, command in commands.items()]


def recognize(engines, processor, wav, work):
    """Yields each engine's seconds and words."""
    samples, _ = soundfile.read(wav, dtype="float32")
    start = time.perf_counter()
    inputs = processor.feature_extractor(samples, sampling_rate=RATE, return_tensors="pt")
    feature_seconds = time.perf_counter() - start
    features = next(iter(inputs.values())).numpy()
    if "attention_mask" in inputs:  # The peers get no mask, and Parakeet's last frame is padding.
        features = features[:, : int(inputs["attention_mask"].sum())]
    np.save(work / "features.npy", features)
    for engine in engines:
        if engine.name.startswith("ossicle"):
            seconds, words = engine.ask(wav)
            yield seconds, " ".join(words)
        else:
            seconds, units = engine.ask(work / "features.npy")
            yield feature_seconds + seconds, processor.batch_decode([list(map(int, units))])[0]


def word_error_rate(args, lines, work):
    (work / "hyp").write_text("".join(lines))
    command = [f"{args.build}/bin/compute-wer", f"ark:{args.data}/text", f"ark:{work}/hyp"]
    scored = subprocess.run(command, capture_output=True, text=True, check=True)
    return float(scored.stdout.split()[1])


def print_ratios(engines):
    by_name = {engine.name: engine for engine in engines}
    fp32, auto = by_name["ossicle-fp32"], by_name["ossicle-auto"]
    peers = [engine for engine in engines if not engine.name.startswith("ossicle")]
    exact = [peer for peer in peers if peer.name.endswith("fp32")]
    accurate = [peer for peer in peers if peer.wer <= exact[0].wer + WER_ALLOWANCE]
    for ours, rivals, what in (
        (fp32, exact, "in fp32"),
        (auto, accurate, f"within {WER_ALLOWANCE} points of fp32's WER"),
        (auto, peers, "at any WER"),
    ):
        rival = min(rivals, key=lambda peer: peer.seconds)
        ratio = rival.seconds / ours.seconds
        print(f"  {ours.name}: {ratio:.2f} times {rival.name}, the fastest peer {what}")
    smallest = min(peers, key=lambda peer: peer.megabytes)
    share = auto.megabytes / smallest.megabytes
    print(f"  {auto.name}: {share:.2f} of the memory of {smallest.name}, the smallest peer")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", help="Ossicle's build folder")
    parser.add_argument("model", help="a folder, or OWNER/NAME on the hub")
    parser.add_argument("onnx", type=Path, help="where its ONNX export is kept")
    parser.add_argument("data", type=Path, help="holds upper-case `text`, and ID.wav at 16 kHz")
    args = parser.parse_args()

    wavs = sorted(args.data.glob("*.wav"))
    processor = AutoProcessor.from_pretrained(args.model)
    engines = start_engines(args)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        list(recognize(engines, processor, wavs[0], work))  # A warm-up.
        for wav in wavs:
            results = recognize(engines, processor, wav, work)
            for engine, (seconds, text) in zip(engines, results, strict=True):
                engine.seconds += seconds
                engine.lines.append(f"{wav.stem} {text.upper()}\n")
        for engine in engines:
            engine.close()
            engine.wer = word_error_rate(args, engine.lines, work)

    speech = sum(soundfile.info(wav).duration for wav in wavs)
    print(f"{args.model}, on {len(wavs)} files of {speech:.0f} s in all:")
    print(f"  {'engine':18} {'times real time':>15} {'WER':>6} {'peak MB':>8}")
    for e in engines:
        print(f"  {e.name:18} {speech / e.seconds:15.1f} {e.wer:6.2f} {e.megabytes:8.0f}")
    print_ratios(engines)


if __name__ == "__main__":
    main()
