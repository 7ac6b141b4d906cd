from .api import Report, report

__all__ = ["Report", "report"]
