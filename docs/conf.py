"""Settings for Sphinx. `make docs` builds the site in build/site."""

import fastw2v

project, release = "fastw2v", fastw2v.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
default_role, smartquotes = "code", False  # quoted words are mostly values to type
myst_heading_anchors = 3
autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_member_order = "alphabetical"
napoleon_use_ivar, napoleon_use_param, napoleon_use_rtype = True, False, False
toc_object_entries_show_parents = "hide"
