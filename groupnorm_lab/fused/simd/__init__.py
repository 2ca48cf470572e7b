"""What the kernels need and Numba lacks: vectors, half precision and bare pointers.

This folder is compiler plumbing, and its docstrings are all that a reader of the kernels needs.
Most of its functions run while a kernel compiles, and write LLVM instructions with `builder`.
"""

from typing import Any

from numba.extending import register_jitable

# Kernels allocate nothing, so they skip reference counting, and they divide as NumPy does.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
inline = register_jitable(forceinline=True, **OPTIONS)
"""Marks a function as part of a kernel."""
