"""Compiled loops over integers and code points: annotated Python that the package build compiles with Cython."""
