"""The incident report: one HTML page and its GIS exports, from any set of results.

>>> from slickscope.report import report
>>> report("results", "report.html")  # doctest: +SKIP
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
