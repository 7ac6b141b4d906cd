from .api.datasets import audit, overlay, simulate
from .api.detection import detect, outline, read, write
from .api.synthesis import SyntheticSet, synthesize
from .api.training import compare, evaluate, train
from .io.video import Video
from .structures.camera import Camera
from .structures.photo import Photo

__all__ = [
    "Camera",
    "Photo",
    "SyntheticSet",
    "Video",
    "audit",
    "compare",
    "detect",
    "evaluate",
    "outline",
    "overlay",
    "read",
    "simulate",
    "synthesize",
    "train",
    "write",
]
