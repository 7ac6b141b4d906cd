from .api import (
    detect,
    evaluate,
    examine,
    find_cubes,
    oil_evidence,
    pixel_spectrum,
    plot_spectrum,
    read,
    simulate,
    train,
    write,
)
from .structures import Cube

__all__ = [
    "Cube",
    "detect",
    "evaluate",
    "examine",
    "find_cubes",
    "oil_evidence",
    "pixel_spectrum",
    "plot_spectrum",
    "read",
    "simulate",
    "train",
    "write",
]
