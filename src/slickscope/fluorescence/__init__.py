"""Identify the class and the source of an oil from its fluorescence spectra.

model = fluorescence.train("library.csv")
identifications = fluorescence.identify("spill.txt", model)
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
