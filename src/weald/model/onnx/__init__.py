"""A model as an ONNX graph that computes in doubles. docs/onnx.md describes its inputs and outputs."""
