"""PyTorch network definitions, pretrained weights and ONNX export."""
