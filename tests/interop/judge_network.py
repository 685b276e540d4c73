"""Has PyTorch do what the toolkit did with a model, and fails if the two disagree.

judge_network.py scores MODEL FEATURES SCORES
judge_network.py step MODEL FEATURES LABELS NEW-MODEL     one step of plain SGD, at a rate of 1

The models are safetensors files, and the other files are text.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors import safe_open
from torch import nn
from torch_attention import Block
from torch_network import ConvBlock, Network

TOLERANCE = 1e-4
RESIDUAL_NAMES = ("residual", "residual_norm")

# By the name of one of our tensors, the parts of PyTorch's that make it when they are stacked.
Views = dict[str, list[torch.Tensor]]


def numbers(text: str) -> torch.Tensor:
    return torch.tensor([float(number) for number in text.split()], dtype=torch.float64)


def read_matrices(path: str) -> list[torch.Tensor]:
    bodies = re.findall(r"\[\s*(.*?)\s*\]", Path(path).read_text(), re.DOTALL)
    return [torch.stack([numbers(row) for row in body.splitlines()]) for body in bodies]


def read_model(path: str) -> tuple[str, dict[str, torch.Tensor]]:
    with safe_open(path, framework="pt") as file:
        names = file.keys()
        return file.metadata()["topology"], {
            name: file.get_tensor(name).double() for name in names
        }


def recurrent_views(rnn: nn.RNNBase) -> Views:
    is_lstm = isinstance(rnn, nn.LSTM)
    order = (2, 0, 1, 3) if is_lstm else (0, 1, 2)
    ends = ("_l0", "_l0_reverse")[: 1 + rnn.bidirectional]

    def gates(name: str) -> list[torch.Tensor]:
        return [
            getattr(rnn, name + end).data.chunk(len(order))[i]
            for end in ends
            for i in order
        ]

    views = {
        "input_weight": gates("weight_ih"),
        "recurrent_weight": gates("weight_hh"),
        "bias": gates("bias_ih"),
    }
    if not is_lstm:
        views["recurrent_bias"] = [gate[None] for gate in gates("bias_hh")[2::3]]
    return views


def module_views(module: nn.Module) -> Views:
    if isinstance(module, nn.RNNBase):
        return recurrent_views(module)
    views = {
        name: [tensor.data] for name, tensor in module.named_parameters(recurse=False)
    }
    if isinstance(module, nn.Conv1d | nn.Conv2d):
        views["weight"] = [
            module.weight.data.permute(*range(2, module.weight.dim()), 1, 0)
        ]
    if isinstance(module, nn.LayerNorm | nn.GroupNorm | nn.BatchNorm1d | nn.BatchNorm2d):
        views["gain"] = views.pop("weight")
    if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
        views |= {"mean": [module.running_mean], "variance": [module.running_var]}
    return views


def named_modules(network: Network) -> Iterator[tuple[str, nn.Module]]:
    """Each module, after the prefix that docs/formats.md gives the names of its tensors."""
    for n, layer in enumerate(network.layers, 1):
        if isinstance(layer, Block):
            yield from ((f"layers.{n}.{name}.", part) for name, part in layer.named_children())
            continue
        if not isinstance(layer, ConvBlock):
            yield from ((f"layers.{n}.", module) for module in layer.modules())
            continue
        for names, pairs in (
            (("conv", "norm"), layer.layers),
            (RESIDUAL_NAMES, layer.residuals),
        ):
            for k, pair in enumerate(pairs, 1):
                for name, module in zip(names, pair.module, strict=True):
                    yield f"layers.{n}.{name}{k}.", module


def views(network: Network) -> Views:
    return {
        prefix + name: parts
        for prefix, module in named_modules(network)
        for name, parts in module_views(module).items()
    }


def load(path: str) -> Network:
    proto, tensors = read_model(path)
    network = Network(proto).double()
    for parameter in network.parameters():
        parameter.data.zero_()
    for name, parts in views(network).items():
        for view, values in zip(
            parts, tensors.pop(name).chunk(len(parts)), strict=True
        ):
            if view.shape != values.shape:
                sys.exit(
                    f"{name} has parts of {values.shape}, and PyTorch's are {view.shape}"
                )
            view.copy_(values)
    if tensors:
        sys.exit(f"PyTorch has no place for {sorted(tensors)}")
    return network


def undo_correction(
    norm: nn.Module, inputs: tuple[torch.Tensor], _output: torch.Tensor
) -> None:
    """PyTorch stores the unbiased variance, and we the one that the batch was divided by."""
    x = inputs[0].detach().transpose(0, 1).flatten(1)
    norm.running_var.data -= norm.momentum * (x.var(1) - x.var(1, correction=0))


def take_step(
    network: Network, features: torch.Tensor, labels: list[torch.Tensor]
) -> None:
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.register_forward_hook(undo_correction)
    scores = network(features).log_softmax(2).transpose(0, 1)
    frames, counts = [len(scores)] * len(labels), [len(sequence) for sequence in labels]
    nn.functional.ctc_loss(
        scores, torch.cat(labels), frames, counts, reduction="sum"
    ).backward()
    for parameter in network.parameters():
        parameter.data -= parameter.grad


def main(task: str, model: str, features: str, *files: str) -> None:
    network = load(model)
    if task == "scores":
        network.eval()
        theirs = torch.cat(
            [network(x[None])[0].log_softmax(1) for x in read_matrices(features)]
        )
        ours = torch.cat(read_matrices(files[0]))
    else:
        lines = Path(files[0]).read_text().splitlines()
        labels = [numbers(line.split(maxsplit=1)[1]).long() for line in lines]
        take_step(network, torch.stack(read_matrices(features)), labels)
        stepped, tensors = views(network), read_model(files[1])[1]
        theirs = torch.cat([torch.cat(parts).flatten() for parts in stepped.values()])
        ours = torch.cat([tensors[name].flatten() for name in stepped])
    worst = ((ours - theirs).abs() / theirs.abs().clamp(min=1)).max()
    print(f"{ours.numel()} numbers differ by up to {worst:.2g}")
    sys.exit(0 if ours.shape == theirs.shape and worst < TOLERANCE else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
