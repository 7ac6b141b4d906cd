"""Oil slick detection in marine radar scans and SAR images.

detection = radar.detect(radar.read("scans/"))
radar.write(detection, "results/scans")
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
