#!/usr/bin/env python3
"""Measures transcribe --stream: its errors and delays, and whether it lasts for hours.

    tests/bench/streaming.py speech LibriSpeech/dev-clean hf:facebook/wav2vec2-base-960h
    tests/bench/streaming.py speech --offline LibriSpeech/dev-clean -- --graph=exp/graph final.nnet
    tests/bench/streaming.py endurance LibriSpeech/dev-clean -- --graph=exp/graph final.nnet

Audio is fed as fast as it is taken, without partial results. A delay is that on one idle core: the
audio that a result waited for, and the processor time that it and any results before it took.
With --real-time, audio is fed as a microphone gives it, partial results are on, and delays are
timed by the clock. It needs ffmpeg.
"""

import argparse
import array
import bisect
import itertools
import json
import math
import os
import random
import re
import subprocess
import tempfile
import threading
import time
import wave
from pathlib import Path

from long_recordings import RATE, decode, read_corpus

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("OSSICLE_BUILD", ROOT / "build")) / "bin"
PAUSES = (0, 0.5, 1, 2, 4)
LOADING_SECONDS = 15
STREAM = [BIN / "transcribe", "--stream", "--partial-seconds=0", "--num-threads=1"]


def run(command, **options):
    result = subprocess.run(command, capture_output=True, check=False, **options)
    if result.returncode != 0:
        raise SystemExit(result.stderr.decode())
    return result


def pcm(samples):
    return array.array("h", map(round, samples)).tobytes()


def join_sentences(sentences, path):
    """Writes one recording, whose pauses are digital silence and faint noise in turn.

    Returns its words, its length, and the second at which each pause of at least 1 s begins.
    """
    generator = random.Random(1)
    noise = pcm(generator.gauss(0, 30) for _ in range(RATE * max(PAUSES)))
    fillers = itertools.cycle((bytes(len(noise)), noise))
    pause_begins = []
    with wave.open(str(path), "wb") as recording:
        recording.setparams((1, 2, RATE, 0, "NONE", ""))
        audio = decode(sentences, path.parent)
        for samples, pause, filler in zip(
            audio, itertools.cycle(PAUSES), fillers, strict=False
        ):
            recording.writeframes(samples)
            if pause >= 1:
                pause_begins.append(recording.tell() / RATE)
            recording.writeframes(filler[: 2 * int(pause * RATE)])
        words = [word for _, sentence in sentences for word in sentence]
        return words, recording.tell() / RATE, pause_begins


def add_babble(recording, seconds, snr, path):
    """Mixes in a crowd: the recording itself, backwards, from several starting points."""
    talkers = 8
    backwards = path.with_name("backwards.wav")
    run(["ffmpeg", "-y", "-i", recording, "-af", "areverse,aloop=1:2e9", backwards])
    command = ["ffmpeg", "-y", "-i", recording]
    for talker in range(talkers):
        command += ["-ss", str(seconds * talker / talkers), "-i", backwards]
    weights = f" {10 ** (-snr / 20) / math.sqrt(talkers)}" * talkers
    mix = f"amix={talkers + 1}:duration=first:normalize=0:weights=1{weights}"
    run([*command, "-filter_complex", mix, path])


def word_error_rate(reference, text, work):
    (work / "reference").write_text(f"all {' '.join(reference)}\n")
    command = [BIN / "compute-wer", f"ark:{work}/reference", "ark:-"]
    report = run(command, input=f"all {text.upper()}\n".encode()).stdout.decode()
    return re.search(r"%WER (.*)", report)[1]


def percentiles(values):
    values = sorted(values)
    return ", ".join(
        f"{name} {values[int(share * (len(values) - 1))]:.2f}"
        for name, share in (
            ("median", 0.5),
            ("90%", 0.9),
            ("99%", 0.99),
            ("longest", 1),
        )
    )


def add_computing(finals, log):
    """Gives each final the second at which it is written, and returns the processor time."""
    costs = [
        tuple(map(float, each))
        for each in re.findall(r"at (\S+) s, computed for (\S+)", log)
    ]
    free_at = list(
        itertools.accumulate(costs, lambda t, c: max(t, c[0]) + c[1], initial=0)
    )
    for final in finals:
        done = bisect.bisect_right(costs, (final["received"], math.inf))
        final["written"] = max(final["received"], free_at[done])
    return sum(cost for _, cost in costs)


def stream_at_once(arguments, recording):
    result = run([*STREAM, "--verbose=1", *arguments, recording])
    finals = [json.loads(line) for line in result.stdout.splitlines()]
    print(f"{add_computing(finals, result.stderr.decode()):.0f} s of scoring and search")
    return finals


def stream_in_real_time(arguments, recording):
    piece = RATE // 50
    command = [BIN / "transcribe", "--stream", "--num-threads=1", *arguments, "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        start = time.monotonic() + LOADING_SECONDS

        def feed():
            with process.stdin, wave.open(str(recording)) as audio:
                while samples := audio.readframes(piece):
                    time.sleep(max(0, start + audio.tell() / RATE - time.monotonic()))
                    process.stdin.write(samples)

        threading.Thread(target=feed, daemon=True).start()
        results = [
            json.loads(line) | {"written": time.monotonic() - start}
            for line in process.stdout
        ]
    if process.returncode != 0:
        raise SystemExit("transcribe failed.")
    return [result for result in results if result["type"] == "final"]


def measure_speech(options, work):
    recording = (options.keep or work) / f"{options.corpus.name}-{options.every}.wav"
    facts = recording.with_suffix(".json")
    if not facts.exists():
        sentences = read_corpus(options.corpus)[:: options.every]
        facts.write_text(json.dumps(join_sentences(sentences, recording)))
    reference, seconds, pause_begins = json.loads(facts.read_text())
    if options.babble is not None:
        add_babble(recording, seconds, options.babble, work / "babble.wav")
        recording = work / "babble.wav"
    stream = stream_in_real_time if options.real_time else stream_at_once
    finals = stream(options.transcribe, recording)
    print(f"{seconds:.0f} s, {len(finals)} utterances")
    print(
        "WER, live:",
        word_error_rate(reference, " ".join(f["text"] for f in finals), work),
    )

    starts = [final["start"] for final in finals]
    before_pauses = [finals[bisect.bisect(starts, begin) - 1] for begin in pause_begins]
    print(
        f"Seconds from the last word before each of {len(before_pauses)} pauses to its result:"
    )
    print(
        "  audio alone:", percentiles(f["received"] - f["end"] for f in before_pauses)
    )
    print(
        "  with computing:", percentiles(f["written"] - f["end"] for f in before_pauses)
    )
    print(
        "From the end of any utterance:",
        percentiles(f["written"] - f["end"] for f in finals),
    )
    print(
        "From its start:",
        percentiles(f["written"] - f["start"] for f in finals),
        flush=True,
    )
    if options.offline:
        line = run(
            [BIN / "transcribe", "--num-threads=1", *options.transcribe, recording]
        ).stdout
        print(
            "WER, offline:",
            word_error_rate(reference, line.decode().partition("\t")[2], work),
        )


def measure_endurance(options, work):
    """Repeats the first minute, so that each hour's words should come at the first hour's times."""
    join_sentences(read_corpus(options.corpus)[::10][:20], work / "joined.wav")
    with wave.open(str(work / "joined.wav")) as recording:
        minute = recording.readframes(58 * RATE).ljust(2 * 60 * RATE, b"\0")
    command = [*STREAM, *options.transcribe, "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:

        def feed():
            with process.stdin:
                for _ in range(
                    60 * options.hours + 10
                ):  # It must outlive the last row.
                    process.stdin.write(minute)

        threading.Thread(target=feed, daemon=True).start()
        print(
            "| Hour | Words | At a time that they had in hour 1 | Longest wait | Peak MB |"
        )
        finals, known = map(json.loads, process.stdout), None
        for hour, group in itertools.groupby(
            finals, lambda final: int(final["start"] // 3600)
        ):
            group = list(group)
            if hour == options.hours:
                break
            words = [
                (w["word"], round(100 * w["start"]) % 6000)
                for f in group
                for w in f["words"]
            ]
            known = known or set(words)
            same = sum(word in known for word in words) / len(words)
            wait = max(final["received"] - final["end"] for final in group)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
            print(
                f"| {hour + 1} | {len(words)} | {same:.1%} | {wait:.2f} | {peak:.1f} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    speech = commands.add_parser(
        "speech", help="join LibriSpeech's sentences into one recording"
    )
    speech.add_argument(
        "--every", type=int, default=1, help="take one sentence in so many"
    )
    speech.add_argument(
        "--offline", action="store_true", help="also transcribe it as a file"
    )
    speech.add_argument(
        "--real-time", action="store_true", help="time the results by the clock"
    )
    speech.add_argument(
        "--babble", type=float, metavar="SNR", help="add a crowd, so many dB down"
    )
    speech.add_argument("--keep", type=Path, help="a folder for the recording")
    speech.set_defaults(measure=measure_speech)
    endurance = commands.add_parser(
        "endurance", help="repeat a minute of them for hours"
    )
    endurance.add_argument("--hours", type=int, default=10)
    endurance.set_defaults(measure=measure_endurance)
    for command in speech, endurance:
        command.add_argument("corpus", type=Path)
        command.add_argument(
            "transcribe", nargs="+", help="transcribe's options and model"
        )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        options.measure(options, Path(work))


if __name__ == "__main__":
    main()
