from .api import detect, evaluate, find_sources, read, simulate, train, watch, write
from .io.discovery import Source
from .pipeline.monitoring import WatchUpdate
from .plotting import Stages
from .structures.frames import Fix, Ppi, SarImage, Scan
from .structures.recording import Recording

__all__ = [
    "Fix",
    "Ppi",
    "Recording",
    "SarImage",
    "Scan",
    "Source",
    "Stages",
    "WatchUpdate",
    "detect",
    "evaluate",
    "find_sources",
    "read",
    "simulate",
    "train",
    "watch",
    "write",
]
