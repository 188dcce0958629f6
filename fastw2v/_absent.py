"""The parts of gensim that fastw2v leaves out. Importing one says what to do instead."""

import re
import sys
from typing import Any

# `from fastw2v.models import LdaModel` ends by looking for a module of that name too.
ABSENT = re.compile(
    r"fastw2v\.(corpora|parsing|test|topic_coherence|interfaces"
    r"|models\.(lda|lsi|hdp|tfidf|nmf|rp|at|author|coherence|ensemble|logentropy|norm|okapi|lucene"
    r"|atire|bm25|poincare|translation|backmapping|vocabtransform)\w*)",
    re.IGNORECASE,
)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if ABSENT.fullmatch(name):
            theirs = name.replace("fastw2v", "gensim", 1)
            # It has no `name`, since `from ... import` would then put its own message in its place.
            raise ModuleNotFoundError(
                f"fastw2v replaces only gensim's embedding models, and has no {name}. Keep that "
                f"import from gensim, as {theirs}; the two libraries work side by side."
            )


def explain_on_import() -> None:
    sys.meta_path.append(_Finder)  # last, so that it sees only the imports that would fail
