"""Labelled image datasets: Labelme, COCO, YOLO-seg and mask files."""
