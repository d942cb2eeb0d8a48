"""Running a trained model: ONNX Runtime on a CPU, torch on a GPU."""
