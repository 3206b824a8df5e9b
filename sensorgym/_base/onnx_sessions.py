"""Opens ONNX models with onnxruntime, whose telemetry is kept off."""

import os
from typing import Any

from sensorgym._base.extras import needing


def import_runtime() -> Any:
    """The module onnxruntime. Call this before importing a library that imports it."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Otherwise it sends usage data.
    with needing("onnxruntime", "onnx"):
        import onnxruntime
    onnxruntime.disable_telemetry_events()  # The variable comes too late if it was imported before.
    return onnxruntime


def open_session(data: bytes, seed: int | None = None) -> Any:
    """A session on one thread of the CPU. ``seed`` is for random operators, process-wide."""
    runtime = import_runtime()
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    if seed is not None:
        runtime.set_seed(seed)
    try:
        return runtime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no narrower base.
        found = f"a file that begins with {data[:24]!r} ({error})" if data else "an empty file"
        raise ValueError(f"expected an ONNX model, found {found}") from None
