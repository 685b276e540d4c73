"""A topology as a PyTorch module, for the benchmark and as the judge of our layers.

A signal is [utterances, frames, width], and all utterances have one length. After a 2-D convolution
the width is bins by channels, which is PyTorch's channels-last format.
"""

import torch
from torch import nn
from torch_attention import ConformerBlock, Keys, TransformerBlock


class Recurrent(nn.Module):
    def __init__(self, kind: type, inputs: int, outputs: int, directions: int) -> None:
        super().__init__()
        cells = outputs // directions
        self.rnn = kind(inputs, cells, bidirectional=directions == 2, batch_first=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.rnn(x)[0]


class OverTime(nn.Module):
    """Runs a module that wants its channels before the frames."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.module(x.transpose(1, 2)).transpose(1, 2)


class OverTimeAndBins(nn.Module):
    def __init__(self, module: nn.Module, channels: int) -> None:
        super().__init__()
        self.module = module.to(memory_format=torch.channels_last)
        self.channels = channels

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        images = x.unflatten(2, (-1, self.channels)).permute(0, 3, 1, 2)
        return self.module(images).permute(0, 2, 3, 1).flatten(2)


class Splice(nn.Module):
    def __init__(self, keys: Keys) -> None:
        super().__init__()
        self.left, self.right = int(keys["LeftContext"]), int(keys["RightContext"])
        self.stride = int(keys.get("Stride", 1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        padded = nn.functional.pad(x, (0, 0, self.left, self.right))
        return padded.unfold(1, self.left + 1 + self.right, self.stride).transpose(2, 3).flatten(2)


def convolution(kind: type, inputs: int, outputs: int, keys: Keys) -> nn.Module:
    kernel = [int(size) for size in keys["Kernel"].split("x")]
    ones = "x".join("1" * len(kernel))
    stride = [int(size) for size in keys.get("Stride", ones).split("x")]
    dilation = [int(size) for size in keys.get("Dilation", ones).split("x")]
    padding = [d * (k - 1) // 2 for k, d in zip(kernel, dilation, strict=True)]
    settings = {"groups": int(keys.get("Groups", 1)), "bias": keys.get("Bias") != "false"}
    if "Padding" not in keys:
        return kind(inputs, outputs, kernel, stride, padding, dilation, **settings)
    sides = tuple(int(side) for side in keys["Padding"].split(","))
    layer = kind(inputs, outputs, kernel, stride, 0, dilation, **settings)
    return nn.Sequential(nn.ZeroPad1d(sides), layer) if any(sides) else layer


class ConvBlock(nn.Module):
    """`sources` are the widths of the signals that its residuals come from."""

    def __init__(self, inputs: int, outputs: int, keys: Keys, sources: list[int]) -> None:
        super().__init__()

        def normalized(width: int, window: Keys) -> nn.Module:
            layer = convolution(nn.Conv1d, width, outputs, window | {"Bias": "false"})
            return OverTime(nn.Sequential(layer, nn.BatchNorm1d(outputs)))

        self.layers = nn.ModuleList([normalized(inputs, keys)])
        for _ in range(1, int(keys.get("Repeat", 1))):
            self.layers.append(normalized(outputs, keys | {"Stride": "1"}))
        self.residuals = nn.ModuleList(normalized(width, {"Kernel": "1"}) for width in sources)
        self.dropout = nn.Dropout(float(keys.get("DropoutRate", 0)))

    def forward(self, x: torch.Tensor, sources: list[torch.Tensor]) -> torch.Tensor:
        for layer in self.layers:
            x = layer(x)
            if layer is self.layers[-1]:
                x = sum((r(s) for r, s in zip(self.residuals, sources, strict=True)), x)
            x = self.dropout(x.relu_())
        return x


def make_layer(marker: str, keys: Keys, channels: int) -> nn.Module:
    inputs, outputs = int(keys["InputDim"]), int(keys.get("OutputDim") or keys["CellDim"])
    makers = {
        "Lstm": lambda: Recurrent(nn.LSTM, inputs, outputs, 1),
        "BiLstm": lambda: Recurrent(nn.LSTM, inputs, outputs, 2),
        "Gru": lambda: Recurrent(nn.GRU, inputs, outputs, 1),
        "BiGru": lambda: Recurrent(nn.GRU, inputs, outputs, 2),
        "AffineTransform": lambda: nn.Linear(inputs, outputs),
        "Conv1d": lambda: OverTime(convolution(nn.Conv1d, inputs, outputs, keys)),
        "Conv2d": lambda: OverTimeAndBins(
            convolution(nn.Conv2d, channels or 1, int(keys["Channels"]), keys), channels or 1
        ),
        "BatchNorm": lambda: (
            OverTimeAndBins(nn.BatchNorm2d(channels), channels)
            if channels
            else OverTime(nn.BatchNorm1d(inputs))
        ),
        "LayerNorm": lambda: nn.LayerNorm(inputs),
        "GroupNorm": lambda: OverTime(nn.GroupNorm(int(keys["Groups"]), inputs)),
        "TransformerBlock": lambda: TransformerBlock(keys),
        "ConformerBlock": lambda: ConformerBlock(keys),
        "Gelu": nn.GELU,
        "Silu": nn.SiLU,
        "Splice": lambda: Splice(keys),
        "Dropout": lambda: nn.Dropout(float(keys["DropoutRate"])),
        "Relu": nn.ReLU,
        "ClippedRelu": lambda: nn.Hardtanh(0, float(keys["Ceiling"])),
        "Tanh": nn.Tanh,
        "Sigmoid": nn.Sigmoid,
        "Add": nn.Identity,
    }
    return makers[marker]()


class Network(nn.Module):
    """Gives the logits."""

    def __init__(self, proto: str) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        self.lines: list[Keys] = []
        channels = 0
        residual_widths: list[int] = []
        for line in proto.splitlines():
            marker, *fields = (field.strip("<>") for field in line.split())
            keys = dict(zip(fields[::2], fields[1::2], strict=True))
            if marker in ("Nnet", "/Nnet", "Softmax"):
                continue
            self.lines.append(keys)
            if marker == "ConvBlock":
                inputs, outputs = int(keys["InputDim"]), int(keys["OutputDim"])
                sources = self.take_sources(keys, residual_widths, inputs)
                self.layers.append(ConvBlock(inputs, outputs, keys, sources))
            else:
                self.layers.append(make_layer(marker, keys, channels))
            if marker not in ("BatchNorm", "Relu", "ClippedRelu", "Silu", "Dropout"):
                channels = int(keys.get("Channels", 0))
        self.input_dim = int(self.lines[0]["InputDim"])
        self.output_dim = int(self.lines[-1]["OutputDim"])

    @staticmethod
    def take_sources(keys: Keys, earlier: list, own: object) -> list:
        residual = keys.get("Residual", "none")
        if residual == "none":
            return []
        earlier.append(own)
        return list(earlier) if residual == "dense" else [own]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        named = {"input": x}
        residual_inputs: list[torch.Tensor] = []
        for layer, keys in zip(self.layers, self.lines, strict=True):
            x = named.get(keys.get("Input"), x)
            if isinstance(layer, ConvBlock):
                x = layer(x, self.take_sources(keys, residual_inputs, x))
            else:
                x = layer(x)
            if "From" in keys:
                x = x + named[keys["From"]]
            if "Name" in keys:
                named[keys["Name"]] = x
        return x
