"""Transformer and Conformer blocks in PyTorch. Their modules have the names of our tensors."""

import torch
from torch import nn

Keys = dict[str, str]
ACTIVATIONS = {"gelu": nn.functional.gelu, "relu": nn.functional.relu, "silu": nn.functional.silu}


class Attention(nn.Module):
    """Takes the queries, keys and values side by side."""

    def __init__(self, dim: int, heads: int, relative: bool) -> None:
        super().__init__()
        self.dim, self.heads, self.relative = dim, heads, relative
        if relative:
            self.position_weight = nn.Parameter(torch.randn(dim, dim) / dim**0.5)
            self.content_bias = nn.Parameter(torch.zeros(heads, dim // heads))
            self.position_bias = nn.Parameter(torch.zeros(heads, dim // heads))

    def position_scores(self, queries: torch.Tensor) -> torch.Tensor:
        frames = queries.shape[2]
        like = {"dtype": self.position_weight.dtype, "device": queries.device}
        distances = torch.arange(frames - 1, -frames, -1, **like)
        angles = distances[:, None] * 10000 ** (-torch.arange(0, self.dim, 2, **like) / self.dim)
        sinusoids = torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
        positions = nn.functional.linear(sinusoids, self.position_weight)
        by_distance = queries @ positions.unflatten(1, (self.heads, -1)).permute(1, 2, 0)
        # Row i finds key 0 at its column frames - 1 - i.
        batch, head, row, _ = by_distance.stride()
        return by_distance.as_strided((*queries.shape[:3], frames), (batch, head, row - 1, 1), frames - 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        queries, keys, values = x.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        bias = None
        if self.relative:
            scale = queries.shape[3] ** -0.5
            bias = self.position_scores((queries + self.position_bias[:, None]) * scale)
            queries = queries + self.content_bias[:, None]
        output = nn.functional.scaled_dot_product_attention(queries, keys, values, bias)
        return output.transpose(1, 2).flatten(2)


class Block(nn.Module):
    def __init__(self, keys: Keys, relative: bool, activation: str) -> None:
        super().__init__()
        self.dim, self.hidden_dim = int(keys["InputDim"]), int(keys["HiddenDim"])
        self.activation = ACTIVATIONS[keys.get("Activation", activation)]
        self.dropout = nn.Dropout(float(keys.get("DropoutRate", 0)))
        self.attention_norm = nn.LayerNorm(self.dim)
        self.attention_input = nn.Linear(self.dim, 3 * self.dim)
        self.attention = Attention(self.dim, int(keys["Heads"]), relative)
        self.attention_output = nn.Linear(self.dim, self.dim)

    def add_feed_forward(self, name: str) -> None:
        self.add_module(f"{name}_norm", nn.LayerNorm(self.dim))
        self.add_module(f"{name}_input", nn.Linear(self.dim, self.hidden_dim))
        self.add_module(f"{name}_output", nn.Linear(self.hidden_dim, self.dim))

    def feed_forward(self, name: str, x: torch.Tensor) -> torch.Tensor:
        hidden = self.activation(self.get_submodule(f"{name}_input")(x))
        return self.dropout(self.get_submodule(f"{name}_output")(hidden))

    def attend(self, x: torch.Tensor) -> torch.Tensor:
        return self.dropout(self.attention_output(self.attention(self.attention_input(x))))


class TransformerBlock(Block):
    def __init__(self, keys: Keys) -> None:
        super().__init__(keys, relative=False, activation="gelu")
        self.norm_first = keys.get("NormFirst", "T")[0] in "Tt"
        self.add_feed_forward("feed_forward")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.norm_first:
            x = x + self.attend(self.attention_norm(x))
            return x + self.feed_forward("feed_forward", self.feed_forward_norm(x))
        x = self.attention_norm(x + self.attend(x))
        return self.feed_forward_norm(x + self.feed_forward("feed_forward", x))


class ConformerBlock(Block):
    def __init__(self, keys: Keys) -> None:
        super().__init__(keys, relative=True, activation="silu")
        dim, kernel = self.dim, int(keys["Kernel"])
        self.add_feed_forward("feed_forward1")
        self.add_feed_forward("feed_forward2")
        self.convolution_norm = nn.LayerNorm(dim)
        self.convolution_input = nn.Linear(dim, 2 * dim)
        self.depthwise = nn.Conv1d(dim, dim, kernel, padding=kernel // 2, groups=dim)
        self.batch_norm = nn.BatchNorm1d(dim)
        self.convolution_output = nn.Linear(dim, dim)
        self.final_norm = nn.LayerNorm(dim)

    def convolve(self, x: torch.Tensor) -> torch.Tensor:
        x = nn.functional.glu(self.convolution_input(x)).transpose(1, 2)
        x = self.activation(self.batch_norm(self.depthwise(x))).transpose(1, 2)
        return self.dropout(self.convolution_output(x))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.add(self.feed_forward("feed_forward1", self.feed_forward1_norm(x)), alpha=0.5)
        x = x + self.attend(self.attention_norm(x))
        x = x + self.convolve(self.convolution_norm(x))
        x = x.add(self.feed_forward("feed_forward2", self.feed_forward2_norm(x)), alpha=0.5)
        return self.final_norm(x)
