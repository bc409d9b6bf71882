"""Let the command line pick some of a benchmark's parts."""

import argparse


def chosen_parts(description, *parts):
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", type=by_name.get, help="by default, all")
    chosen = parser.parse_args().parts
    if None in chosen:
        parser.error(f"the parts are {', '.join(by_name)}")
    return chosen or parts
