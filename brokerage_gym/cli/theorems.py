"""`brokerage-gym theorems`."""

import sys
from argparse import Namespace

from brokerage_gym.basics.checks import InputError
from brokerage_gym.experiments.theorems import check_theorems
from brokerage_gym.experiments.theorems.findings import BROKEN


def run(arguments: Namespace) -> int:
    if not all("=" in pair for pair in arguments.stand_in):
        raise InputError("--stand-in takes NAME=AGENT, as in ftm=mine.py:MyAgent")
    stand_ins, broken = dict(pair.split("=", 1) for pair in arguments.stand_in), []
    for finding in check_theorems(arguments.out, quick=arguments.quick, stand_ins=stand_ins):
        print(f"{finding.name} [{finding.status}] {finding.claim}\n    {finding.measured}\n", flush=True)
        if finding.status == BROKEN:
            broken.append(finding.name)
    print(f"Wrote theorems.csv and the figures to {arguments.out}")
    if broken:
        print(f"brokerage-gym: measured regret breaks the bound of {', '.join(broken)}", file=sys.stderr)
    return int(bool(broken))
