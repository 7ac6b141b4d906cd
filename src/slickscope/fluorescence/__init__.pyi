from .api import convert, evaluate, identify, match, read, simulate, train, write, write_table
from .models.cotraining import CoTrainingClassifier
from .models.twodpca import TwoDPCA
from .structures import Spectra

__all__ = [
    "CoTrainingClassifier",
    "Spectra",
    "TwoDPCA",
    "convert",
    "evaluate",
    "identify",
    "match",
    "read",
    "simulate",
    "train",
    "write",
    "write_table",
]
