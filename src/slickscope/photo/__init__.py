"""Photos: outline spills, synthesize training data, and train and run a detector.

model = photo.train("spills/", backgrounds="seas/")
detection = photo.detect("DJI_0042.JPG", model=model)
photo.write(detection, "results/DJI_0042")
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
