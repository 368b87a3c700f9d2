"""Turns a network or a set of trees from ONNX into the steps that the trigger runs."""
