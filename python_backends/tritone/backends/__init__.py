"""Base classes for Triton models, and the shared entry models.

This is the only package that imports triton_python_backend_utils.

A model's tensors are declared once, in its config.pbtxt. Triton checks their types and ranks, and the
base classes in `model` turn them into NumPy arrays and turn errors into Triton's.
"""
