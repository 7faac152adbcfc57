"""Python in the reader's browser: JupyterLite for assignments, and exercises that run in a page."""
