"""Matrix, on matrix-nio."""

from unsnarl.plugin.adapters.matrix.adapter import MatrixAdapter

__all__ = ["MatrixAdapter"]
