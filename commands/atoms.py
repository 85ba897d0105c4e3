"""List the matrix instructions (atoms), or draw the layout of one.

A drawing shows the lane and the register of each element of the matrices.

examples:
  lanewise atoms mma.m16n8k16                # list the atoms with this prefix
  lanewise atoms mma.m16n8k16.f32.f16.f16    # draw this atom
"""

import argparse
import json
from importlib import import_module


def add_arguments(parser: argparse.ArgumentParser) -> None:
    name = "the name of an atom to draw, or a prefix of the names to list (default: list every atom)"
    parser.add_argument("name", nargs="?", metavar="NAME", help=name)
    parser.add_argument("--json", action="store_true", help="print JSON: a list of atoms, or one atom with its layouts")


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
