"""Build the manual: sphinx-build -W -b html doc build/html"""

import skperm

project = "skperm"
release = skperm.__version__
extensions = ["sphinx.ext.autodoc", "numpydoc", "sphinx_gallery.gen_gallery"]
html_theme = "alabaster"
html_theme_options = {"page_width": "1080px", "description": "Which patterns are more than chance?"}
default_role = "literal"
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "exclude-members": "set_fit_request"}
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "within_subsection_order": "FileNameSortKey",
}
