# The default title. A course file replaces it: see docs/course.md.
title: Linear Discriminant Functions and Support Vector Machines
author: The ldfcourse contributors
copyright: The ldfcourse contributors
logo: book/_static/logo.svg
only_build_toc_files: true
# Without ".*", Jupyter Book searches .venv for notebooks and runs them.
exclude_patterns: [".*", benchmarks, build, dist, docs, instructor, ldfcourse, notebooks, oracles, support, tests]

execute:
  # ldfcourse.publish.cache reuses outputs. "cache" would keep them after a change to the package.
  execute_notebooks: force
  exclude_patterns: ["book/assignments/*"]
  run_in_temp: true
  show_tb: true
  stderr_output: error
  timeout: 600

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath, smartquotes]

html:
  favicon: book/_static/logo.svg
  extra_footer: >-
    <p>Text and figures: CC BY 4.0. Code: MIT licence.</p>

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: ldfcourse.tex

sphinx:
  recursive_update: true
  extra_extensions:
    - sphinx.ext.napoleon
    - sphinx.ext.viewcode
    - sphinxcontrib.bibtex
    - ldfcourse.publish.extension
  config:
    language: en
    html_static_path: [book/_static]
    html_css_files: [book.css, boxes.css]
    html_js_files: [[quiz.js, {defer: defer}], [phone.js, {defer: defer}], [start.js, {defer: defer}], [fragment.js, {defer: defer}]]
    html_context: {default_mode: auto}
    html_copy_source: false
    html_show_copyright: false
    html_domain_indices: false
    html_theme_options:
      logo:
        alt_text: ""
      # Any other value leaves the phone menu shut and doubles the search bar.
      navbar_persistent: []
      use_download_button: false
      pygments_light_style: a11y-high-contrast-light
      pygments_dark_style: github-dark
    mathjax3_config:
      svg: {fontCache: global}
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    bibtex_default_style: plain
    autodoc_typehints: none
    autodoc_default_options:
      members: true
      special-members: __call__
      member-order: bysource
      inherited-members: BaseEstimator,object,tuple
      exclude-members: set_fit_request,set_score_request,set_output,set_predict_request,set_partial_fit_request
    autodoc_preserve_defaults: true
    napoleon_google_docstring: false
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_use_param: false
    napoleon_use_rtype: false
    toc_object_entries_show_parents: hide
    latex_use_xindy: false
    latex_domain_indices: false
    latex_table_style: [booktabs]
    latex_elements:
      papersize: a4paper
      pointsize: 11pt
      extraclassoptions: oneside,openany
      passoptionstopackages: \PassOptionsToPackage{no-math}{fontspec}
      geometry: \usepackage[hmargin=28mm,vmargin=27mm]{geometry}
      fncychap: ""
      fvset: \fvset{fontsize=\footnotesize}
      preamble: \usepackage{ldfbook}
      fontpkg: |
        \usepackage{mathpazo}
        \setmainfont{texgyrepagella}[Extension=.otf, UprightFont=*-regular, BoldFont=*-bold,
          ItalicFont=*-italic, BoldItalicFont=*-bolditalic]
        \setmonofont{DejaVuSansMono}[Path=./, Extension=.ttf, Scale=0.88, HyphenChar=None,
          BoldFont=*-Bold, ItalicFont=*-Oblique, BoldItalicFont=*-BoldOblique]
