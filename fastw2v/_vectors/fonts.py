"""Finding fonts for the characters that matplotlib's own font lacks, such as Chinese."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

LIKELY = ("notosanscjk-r", "notosanssc", "sourcehansans", "pingfang", "msyh", "wqy", "cjk", "hei")


def families_for(labels: Iterable[str]) -> list[str]:
    """matplotlib's font families, followed by any that these labels need."""
    from matplotlib import font_manager, rcParams

    families = list(rcParams["font.family"])
    missing = {ord(letter) for label in labels for letter in label}
    for family in families:
        usual = font_manager.findfont(font_manager.FontProperties(family=[family]))
        missing -= font_manager.get_font(usual).get_charmap().keys()

    def rank(path: str) -> tuple[list[bool], str]:
        return [part not in Path(path).name.lower() for part in LIKELY], path

    # matplotlib's cached list does not know the fonts that were installed after it.
    for path in sorted(font_manager.findSystemFonts() if missing else (), key=rank):
        with suppress(OSError, RuntimeError):  # not every font file can be drawn
            font = font_manager.get_font(path)
            if (found := missing & font.get_charmap().keys()) and "Resort" not in font.family_name:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                if not (missing := missing - found):
                    break
    if missing:
        warnings.warn(
            f"no installed font has {''.join(map(chr, sorted(missing)[:5]))!r}. For Chinese, "
            "Japanese and Korean, install Noto Sans CJK: `apt install fonts-noto-cjk`.",
            stacklevel=4,
        )
    return families
