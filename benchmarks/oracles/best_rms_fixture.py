"""Writes the small RMSD fixture of the metrics crate, in the format of best_rms.py.

It takes one QM9 molecule for each rule of the best RMSD, and adds two ETKDGv3 conformers to its DFT geometry.
"""

import argparse
import gzip
from pathlib import Path

from rdkit import Chem

from best_rms import write_with_rmsds
from etkdg import embed
from geom import with_stereo_from_coordinates

CASES = {
    "carboxyl group": "C(=O)[OH,O-]",
    "nitro group": "[N+](=O)[O-]",
    "amide": "CC(=O)[NH2]",
    "amidine": "CC(=[NH])[NH2]",
    "imine with a kept hydrogen": "CC(=[NH])O[#6]",
    "trifluoromethyl": "C(F)(F)F",
    "tert-butyl": "C([CH3])([CH3])[CH3]",
    "benzene ring": "[cH]1[cH][cH][cH][cH]c1CC",
    "tautomers that differ only in a hydrogen": "Cc1n[cH][cH][nH]1",
    "two stereocentres": "[OH][CH]([CH3])[CH]([OH])C",
    "polyyne": "[CH]#CC#CC#[C,N]",
    "cage": "[R3][R3][R3]",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qm9", type=Path, help="a gzipped SDF of QM9 molecules")
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    wanted = {name: Chem.MolFromSmarts(pattern) for name, pattern in CASES.items()}
    with gzip.open(arguments.qm9) as file, Chem.SDWriter(str(arguments.output)) as writer:
        for molecule in Chem.ForwardSDMolSupplier(file, removeHs=False):
            name = next((name for name, query in wanted.items() if molecule.HasSubstructMatch(query)), None)
            if name is None:
                continue
            graph = with_stereo_from_coordinates(molecule)
            embedded = embed(graph, 2, seed=1)
            if embedded.GetNumConformers() == 2:
                write_with_rmsds(writer, name, graph, [graph.GetConformer(), *embedded.GetConformers()])
                del wanted[name]
            if not wanted:
                return
    raise SystemExit(f"{arguments.qm9} has no molecule for: {', '.join(wanted)}")


if __name__ == "__main__":
    main()
