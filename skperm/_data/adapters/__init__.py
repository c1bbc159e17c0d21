"""Convert the users' containers to packed formats, and back."""

from . import tables as tables  # This registers the built-in adapters.
