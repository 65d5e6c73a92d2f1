"""CUDA plumbing. Only `program` needs CuPy at import, and only the stages' cuda.py files import it."""
