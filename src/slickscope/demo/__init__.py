"""A simulated incident: one spill, recorded by all four sensors, processed and reported."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
