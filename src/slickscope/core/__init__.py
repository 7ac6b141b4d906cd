"""Code common to all sensors: detections, georeferencing, metrics, files and errors."""
