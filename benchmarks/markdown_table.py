"""Tables that can be pasted into the docs."""


def print_table(header, rows):
    """Numbers get two significant digits; text stays as it is."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cell if isinstance(cell, str) else f"{cell:.2g}" for cell in row) + " |")
    print(flush=True)
