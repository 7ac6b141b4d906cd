"""Oil detection in hyperspectral flight lines, including the mapping of thick emulsion.

>>> detection = hyperspectral.detect("line.hdr")
>>> hyperspectral.write(detection, "results/line")
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
