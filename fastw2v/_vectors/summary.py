"""A few facts about a model or its vectors, for a notebook and for `fastw2v info`."""

from collections.abc import Iterable
from html import escape
from typing import Any

from fastw2v._vectors.spelling import printable

MAIN_SETTINGS = ("sg", "window", "negative", "hs", "min_count", "epochs", "corpus_total_words")


def describe(model: Any, settings: Iterable[str] = MAIN_SETTINGS) -> dict[str, str]:
    wv = getattr(model, "wv", model)
    facts = {"words": len(wv), "vector_size": wv.vectors.shape[1]}
    if hasattr(model, "dv"):
        facts["tags"] = len(model.dv)
    for name in settings:
        if (value := getattr(model, name, getattr(wv, name, None))) is not None:
            facts.setdefault(name, value)
    if losses := getattr(model, "loss_history", None):
        facts["loss_history"] = " ".join(f"{loss:.4f}" for loss in losses)
    facts["first words"] = " ".join(map(str, wv.index_to_key[:10]))
    return {name: str(value) for name, value in facts.items()}


def summary_table(thing: object, facts: dict[str, str]) -> str:
    def cell(text: str) -> str:
        return escape(printable(text if len(text) <= 90 else f"{text[:40]} … {text[-40:]}"))

    rows = "".join(f"<tr><th>{name}</th><td>{cell(text)}</td></tr>" for name, text in facts.items())
    # Without these classes, a notebook would typeset what lies between two dollar signs.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<caption>{escape(type(thing).__name__)}</caption>{rows}</table>"
