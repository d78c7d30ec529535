"""Errors and warnings that point at the user's own call, however deep they arise."""

from __future__ import annotations

import sys
import warnings
from types import FrameType

from .errors import GraphCaptureError


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] == "rayfeed"


def _entry() -> tuple[FrameType, int]:
    """The frame of the function that the user called, and how far it is above this one's caller."""
    frame, depth = sys._getframe(1), 0
    while frame.f_back and _is_ours(frame.f_back):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def warn(message: str, category: type[Warning]) -> None:
    warnings.warn(message, category, stacklevel=_entry()[1] + 2)


def graph_capture_error() -> GraphCaptureError:
    frame, _ = _entry()
    name = frame.f_code.co_name
    if "self" in frame.f_locals:
        owner = type(frame.f_locals["self"]).__name__
        name = owner if name == "__init__" else f"{owner}.{name}"
    return GraphCaptureError(
        f"{name}() cannot be called while a CUDA graph is being captured; call it outside the "
        f"graph, and have it fill the graph's inputs with `out`"
    )


def refuse_graph_capture() -> None:
    """Raises during a capture, where the library's own check would come too late or never."""
    cuda = sys.modules.get("torch.cuda")
    if cuda and cuda.is_initialized() and cuda.is_current_stream_capturing():
        raise graph_capture_error()
