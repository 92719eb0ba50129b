"""Opening an ONNX session on the device that was asked for, or saying why not."""

from pathlib import Path
from typing import Literal

import onnxruntime as ort

from facewright.errors import SetupError

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
GPU_SESSION_BYTES = 4 * 2**30  # the largest scan that a caller may ask for fits
# ONNX Runtime keeps arithmetic on shapes on the CPU by design. These carry the real work.
_HEAVY = ("Conv", "Gemm", "MatMul", "Pool", "Normalization", "Softmax", "Resize", "Gelu")


def open_session(
    path: Path, device: Literal["cpu", "cuda"], threads: int, sides: dict[str, int] | None = None
) -> ort.InferenceSession:
    """With `sides`, the input's named dimensions, a CUDA session is a graph for that one shape."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if device == "cpu":
        return ort.InferenceSession(path, options, providers=[CPU])
    if CUDA not in ort.get_available_providers():
        raise _no_cuda("this ONNX Runtime is built for the CPU; `make cuda` installs the GPU build")
    ort.preload_dlls()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    for name, side in (sides or {}).items():
        options.add_free_dimension_override_by_name(name, side)
    cuda = {
        "cudnn_conv_algo_search": "HEURISTIC",  # the default times them all for each new shape
        "enable_cuda_graph": int(sides is not None),
        "gpu_mem_limit": GPU_SESSION_BYTES,
        "arena_extend_strategy": "kSameAsRequested",
    }
    providers = [(CUDA, cuda)]
    try:
        session = ort.InferenceSession(path, options, providers=providers, enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise _no_cuda(str(error)) from error
    if CUDA not in session.get_providers():
        raise _no_cuda(
            "the CUDA and cuDNN libraries did not load; see ONNX Runtime's message above"
        )
    if left := heavy_operators_on_cpu(session):
        raise _no_cuda(f"{path.name} would run {', '.join(sorted(left))} on the CPU")
    return session


def heavy_operators_on_cpu(session: ort.InferenceSession) -> set[str]:
    return {
        node.op_type
        for part in session.get_provider_graph_assignment_info()
        if part.ep_name == CPU
        for node in part.get_nodes()
        if node.op_type.endswith(_HEAVY)
    }


def _no_cuda(reason: str) -> SetupError:
    return SetupError("no_cuda", f"CUDA cannot be used: {reason}.")
