"""Prints PyTorch's frames a second on the work that train-step.cc times.

Utterances of one length are not packed, which is PyTorch's fastest path: oneDNN on one thread of the
CPU, or cuDNN on a GPU. Each step sends the features to the device and fetches the result.
"""

import argparse
import statistics
import time
from pathlib import Path

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch_network import Network

FRAMES_PER_LABEL, INPUTS = 8, 120
CELLS, LAYERS = 320, 4
AUTOCAST_TYPES = {"fp32": None, "tf32": None, "bf16": torch.bfloat16, "fp16": torch.float16}


class Blstm(torch.nn.Module):
    """All layers are one module, for cuDNN to take in one call."""

    def __init__(self, outputs: int, lengths: list[int]) -> None:
        super().__init__()
        self.input_dim, self.output_dim, self.lengths = INPUTS, outputs, lengths
        self.lstm = torch.nn.LSTM(INPUTS, CELLS, num_layers=LAYERS, bidirectional=True)
        self.affine = torch.nn.Linear(2 * CELLS, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.transpose(0, 1)
        if self.lengths[0] == self.lengths[-1]:
            x = self.lstm(x)[0]
        else:
            x = pad_packed_sequence(self.lstm(pack_padded_sequence(x, self.lengths))[0])[0]
        return self.affine(x).transpose(0, 1)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--use-gpu", choices=["yes", "no"], default="no")
    parser.add_argument("--precision", choices=AUTOCAST_TYPES, default="fp32")
    parser.add_argument("--work", choices=["train", "score", "ctc"], default="train")
    parser.add_argument("--utterances", type=int, default=16)
    parser.add_argument("--frames", type=int, default=200)
    parser.add_argument("--shortest", type=int, default=0, help="only for the BLSTM")
    parser.add_argument("--outputs", type=int, default=72)
    parser.add_argument("--labels", type=int, default=0)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--proto", type=Path, help="a topology, in place of the 4 x 320 BLSTM")
    return parser.parse_args()


def prepare_device(options: argparse.Namespace) -> str:
    if options.use_gpu == "no":
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        if not torch.backends.mkldnn.is_available():
            raise SystemExit("This PyTorch lacks oneDNN, so it would be an unfair rival.")
        return "cpu"
    if not (torch.cuda.is_available() and torch.backends.cudnn.is_available()):
        raise SystemExit("This PyTorch has no GPU with cuDNN.")
    # cuDNN would otherwise use tf32 when asked for fp32.
    torch.backends.cudnn.allow_tf32 = options.precision != "fp32"
    torch.backends.cuda.matmul.allow_tf32 = options.precision != "fp32"
    torch.backends.cudnn.benchmark = True
    return "cuda"


def main() -> None:
    options = parse_options()
    device = prepare_device(options)
    torch.manual_seed(1)
    utterances, frames = options.utterances, options.frames
    fall = frames - (options.shortest or frames)
    lengths = [frames - fall * i // max(1, utterances - 1) for i in range(utterances)]
    label_counts = [options.labels or length // FRAMES_PER_LABEL for length in lengths]
    autocast_type = AUTOCAST_TYPES[options.precision]

    proto = options.proto
    network = (Network(proto.read_text()) if proto else Blstm(options.outputs, lengths)).to(device)
    network.train(options.work == "train")
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    features = torch.randn(utterances, frames, network.input_dim, pin_memory=device == "cuda")
    labels = torch.randint(1, network.output_dim, (utterances, label_counts[0]), device=device)
    noise = torch.randn(frames if options.work == "ctc" else 0, utterances, network.output_dim, device=device)

    def forward() -> torch.Tensor:
        with torch.autocast(device, dtype=autocast_type, enabled=autocast_type is not None):
            return network(features.to(device, non_blocking=True)).transpose(0, 1).float()

    def differentiate(logits: torch.Tensor) -> torch.Tensor:
        kept = [length * len(logits) // frames for length in lengths]
        scores = logits.log_softmax(dim=2)
        loss = torch.nn.functional.ctc_loss(scores, labels, kept, label_counts, reduction="sum")
        loss.backward()
        return loss

    def train() -> None:
        optimizer.zero_grad()
        loss = differentiate(forward())
        optimizer.step()
        loss.item()

    @torch.inference_mode()
    def score() -> None:
        forward().log_softmax(dim=2).cpu()

    def ctc() -> None:
        differentiate(noise.detach().requires_grad_()).item()

    work = {"train": train, "score": score, "ctc": ctc}[options.work]

    def timed_step() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    for _ in range((options.steps + 2) // 3):
        timed_step()
    seconds = statistics.median(timed_step() for _ in range(options.steps))
    print(f"{sum(lengths) / seconds:.0f}")


if __name__ == "__main__":
    main()
