"""The web app: a browser interface to all four sensors. Requires the `app` extra.

Examples
--------
>>> from slickscope import app
>>> app.serve(port=7860, data="flights/")  # doctest: +SKIP
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
