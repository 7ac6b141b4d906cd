from .api import serve

__all__ = ["serve"]
