title: Before the GPU
author: the Before the GPU contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "*.md", lib, tests, data]
bibtex_bibfiles: [chapters/appendix/references.bib]

execute:
  stderr_output: warn

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath, smartquotes]

latex:
  use_jupyterbook_latex: false

html:
  use_multitoc_numbering: false

sphinx:
  extra_extensions: [lib.book.site.extension, sphinx.ext.autodoc, sphinx.ext.napoleon]
  recursive_update: true
  config:
    autodoc_default_options:
      exclude-members: score, set_fit_request, set_partial_fit_request, set_score_request
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_default_style: plain
    default_role: code
    html_context:
      default_mode: auto
    html_title: Before the GPU
    html_theme_options:
      navbar_persistent: []
    myst_heading_anchors: 3
    napoleon_custom_sections: [[Attributes, params_style]]
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    nb_merge_streams: true
    nb_render_markdown_format: myst
    strip_signature_backslash: true
