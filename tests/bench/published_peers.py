"""One peer's engine for published_models.py, in a process of its own so that its memory is known.

    published_peers.py ENGINE MODEL    runs the .npy file that each line of standard input names,
                                       and prints the seconds and each frame's best unit
    published_peers.py export MODEL FOLDER    writes fp32.onnx and int8.onnx there

Each imports only what it needs: PyTorch would count against ONNX Runtime's memory.
"""

import sys
import time
from pathlib import Path

import numpy as np


def load_network(model):
    from transformers import AutoModelForCTC

    return AutoModelForCTC.from_pretrained(model, dtype="float32").eval()


def pytorch(precision, model):
    import torch

    torch.set_grad_enabled(False)
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    network = load_network(model).to(dtype)
    if precision == "int8":
        torch.ao.quantization.quantize_dynamic(
            network,
            {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig},
            inplace=True,
        )
    return lambda features: network(torch.from_numpy(features).to(dtype)).logits.float().numpy()


def onnxruntime(precision, folder):
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = ort.InferenceSession(f"{folder}/{precision}.onnx", options)
    return lambda features: session.run(None, {"features": features})[0]


def export(model, folder):
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoFeatureExtractor

    network = load_network(model)

    class Logits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = network

        def forward(self, features):
            return self.network(features).logits

    noise = np.random.default_rng(0).normal(size=16000).astype(np.float32)
    inputs = AutoFeatureExtractor.from_pretrained(model)(
        noise, sampling_rate=16000, return_tensors="pt"
    )
    with torch.no_grad():
        torch.onnx.export(
            Logits().eval(),
            (inputs[network.main_input_name],),
            str(folder / "fp32.onnx"),
            input_names=["features"],
            output_names=["logits"],
            dynamic_axes={"features": {1: "inputs"}, "logits": {1: "frames"}},
            dynamo=False,
        )
    quantize_dynamic(
        folder / "fp32.onnx", folder / "int8.onnx", op_types_to_quantize=["MatMul"], per_channel=True
    )


def serve(engine, model):
    peer, precision = engine.split("-")
    run = {"pytorch": pytorch, "onnxruntime": onnxruntime}[peer](precision, model)
    for line in sys.stdin:
        features = np.load(line.rstrip("\n"))
        start = time.perf_counter()
        units = run(features)[0].argmax(axis=-1)
        print(time.perf_counter() - start, *units, flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "export":
        export(sys.argv[2], Path(sys.argv[3]))
    else:
        serve(sys.argv[1], sys.argv[2])
