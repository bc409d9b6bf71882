"""Execute the notebooks that are named, or all of them, and store their outputs in place."""

import re
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

SCRATCH_FOLDER = re.compile(re.escape(str(Path(tempfile.gettempdir()).resolve())) + r"[/\\]\w+[/\\]")


def execute(path):
    """The notebook with fresh outputs, free of the time stamps and scratch paths that differ in every run."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600, record_timing=False, resources={"metadata": {"path": path.parent}}).execute()
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "text" in output:
                output.text = SCRATCH_FOLDER.sub("", output.text)
    return notebook


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(Path(__file__).parent.glob("*.ipynb"))):
        nbformat.write(execute(path), path)
        print(f"refreshed {path.name}")
