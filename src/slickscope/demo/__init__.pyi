from .api import Demo, demo

__all__ = ["Demo", "demo"]
