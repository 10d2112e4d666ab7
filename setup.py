"""Compile the kernels. Everything else about the build is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# MTGAUGE_CHECKED=1 builds for fuzzing: bounds checks and AddressSanitizer.
CHECKED = os.environ.get("MTGAUGE_CHECKED") == "1"
# MTGAUGE_KERNELS="ter ngrams" rebuilds only those while working on them.
ONLY = os.environ.get("MTGAUGE_KERNELS", "").split()

SANITIZE = ["-fsanitize=address", "-g"] if CHECKED else []
# Fused multiply-adds would make the last digit of a score depend on the CPU.
FLAGS = [] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=off", *SANITIZE]

kernels = [
    Extension(f"mtgauge.kernels.{path.stem}", [path.as_posix()], extra_compile_args=FLAGS, extra_link_args=SANITIZE)
    for path in sorted(Path("src/mtgauge/kernels").glob("[!_]*.py"))
    if not ONLY or path.stem in ONLY
]

setup(
    ext_modules=cythonize(
        kernels,
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build_ext": {"parallel": os.process_cpu_count()}},
)
