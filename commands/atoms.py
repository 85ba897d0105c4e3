"""List the matrix atoms, or draw which lane and register holds each element of one."""

import argparse
import json
from importlib import import_module


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="an atom to draw, or the start of several to list")
    parser.add_argument("--json", action="store_true", help="print a list of objects, or one atom's with its layouts")


def execute(options: argparse.Namespace) -> int:
    # By name: the harness does not depend on the built-in kernels.
    catalogue = import_module("lanewise.commands.atom_catalogue")
    if atom := catalogue.named(options.name):
        print(json.dumps(catalogue.with_layouts(atom)) if options.json else "\n".join(catalogue.drawing(atom)))
    else:
        atoms = catalogue.starting_with(options.name or "")
        listed = [catalogue.described(atom) for atom in atoms]
        print(json.dumps(listed, indent=1) if options.json else "\n".join(catalogue.listing(atoms)))
    return 0
