"""Containers in and out, and the packed forms that kernels work on."""
