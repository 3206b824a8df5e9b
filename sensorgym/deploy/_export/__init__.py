"""What `export` does. It needs onnx and ndonnx, which an `Agent` does not."""
