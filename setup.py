"""Builds the compiled modules. Everything else about the package is in pyproject.toml."""

import os
import re
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")
# A build for finding memory errors: bounds checks and AddressSanitizer. See `make sanitize`.
SANITIZE = os.environ.get("FASTW2V_SANITIZE") == "1"

INSTRUCTION_SETS = {"baseline": []}
if PLATFORM.endswith(("x86_64", "amd64")):
    INSTRUCTION_SETS["avx2"] = ["/arch:AVX2"] if MSVC else ["-mavx2", "-mfma", "-mprfchw"]
    INSTRUCTION_SETS["avx512"] = ["/arch:AVX512"] if MSVC else ["-mavx512f", "-mfma", "-mprfchw"]
CPP17 = ["/std:c++17" if MSVC else "-std=c++17"]
if PLATFORM.startswith("macosx"):
    CPP17.append("-mmacosx-version-min=13.3")  # the first with std::to_chars for floats


def extension(name, flags=(), **options):
    sanitizer = ["-fsanitize=address", "-g1", "-O1"] if SANITIZE else []
    # Kernels are specialised by passing constants to inline functions, so inlining is a must.
    inline = "__forceinline" if MSVC else "inline __attribute__((always_inline))"
    # Python's own -fwrapv would stop the compiler from simplifying loop counters.
    optimise = ["/O2"] if MSVC else ["-O3", "-g0", "-fno-wrapv", "-Wno-sign-compare"]
    return Extension(
        f"fastw2v.{name}",
        [f"fastw2v/{name.replace('.', '/')}.pyx"],
        extra_compile_args=[*optimise, *flags, *sanitizer],
        extra_link_args=sanitizer,
        define_macros=[("CYTHON_INLINE", inline)],
        include_dirs=["fastw2v/_kernels"],
        depends=["fastw2v/_kernels/simd.h"],
        **options,
    )


def description():
    """The README without its pictures and relative links, which an index page cannot follow."""
    text = re.sub(r"!\[[^]]*\]\([^)]*\)\n*", "", Path("README.md").read_text("utf-8"))
    return re.sub(r"\[([^]]*)\]\((?!http)[^)]*\)", r"\1", text)


setup(
    long_description=description(),
    long_description_content_type="text/markdown",
    ext_modules=cythonize(
        [
            *(extension(f"_kernels.{name}", flags) for name, flags in INSTRUCTION_SETS.items()),
            extension("_corpus._tokens"),
            extension("_corpus._joining"),
            extension("_corpus._ngrams"),
            extension("_corpus._neighbours"),
            extension("_corpus._pairs"),
            extension("_text"),
            extension("_training._merging"),
            extension("_weights._tables"),
            extension("_formats._rows", CPP17, language="c++"),
            extension("_formats._opcodes"),
        ],
        build_dir="build/sanitize" if SANITIZE else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "freethreading_compatible": True,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
