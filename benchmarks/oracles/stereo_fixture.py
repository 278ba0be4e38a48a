"""Writes the stereo fixtures of the chemistry crate: `stereo_fixture.py DIRECTORY`.

`enumeration.tsv` has a SMILES and then each isomer that RDKit enumerates. `stereo.sdf` has conformers from ETKDG, each with
other spellings of its isomer: SMILES in random atom orders, and a drawing.
"""

import argparse
from pathlib import Path
from typing import Any

from rdkit import Chem, rdBase
from rdkit.Chem import EnumerateStereoisomers, rdDepictor, rdDistGeom

ENUMERATED = """
CCO
CC=CC
CC(C)Cc1ccc(cc1)C(C)C(=O)O
CC=CC(C)O
CC=CC=CC
OC(=O)C(O)C(O)C(=O)O
OCC(O)C(O)C(O)CO
OCC1OC(O)C(O)C(O)C1O
OC1C(O)C(O)C(O)C(O)C1O
CC1CCC(C)CC1
CC1CC(C)CC(C)C1
C1CCC2CCCCC2C1
CC1CCC2(C1)CCC(C)O2
C(C(F)Cl)(C(F)Cl)(C(F)Cl)C(F)Cl
C[C@H](N)C(=O)NC(C)C(=O)O
C/C=C/C(O)C=CC
CS(=O)c1ccccc1
CC(c1ccccc1)=NO
CCOP(C)(=S)OC
c1ccccc1C(c1ccccn1)c1cccs1
O=C1CCCCC=CCCCCO1
CN1OC1(C)C
CN1OC1c1ccccc1
N[C@@H]1CCCC[C@H]1O |&1:1,6|
N[C@@H]1CCCC[C@H]1O |o1:1,6|
C[C@H]1CC[C@H](O)CC1 |&1:1,4|
C[C@H](N)[C@H](O)[C@H](F)[C@H](C)Cl |a:1,&1:3,5,o1:7|
CC(N)[C@H](O)[C@H](F)C |&1:3,5|
"""
SPELLED = """
C[N@]1OC1(C)C
C[N@@]1O[C@H]1c1ccccc1
C[C@H]1[C@H]2[C@H]([N@@]2C)[C@]1(C)O
Cl[N@]1CC1(C)C
Cc1cccc(F)c1-c1c(C)cccc1Cl |wU:7.7|
Cc1cccc(F)c1-c1c(C)cccc1Cl |wD:7.7|
Oc1ccc2ccccc2c1-c1c(O)ccc2ccccc12 |wU:10.11|
Cc1ccccc1-n1c(C)nc2ccccc2c1=O |wD:6.6|
"""


def list_spellings(molecule: Chem.Mol) -> list[str]:
    """SMILES of `molecule` from eight atom orders."""
    parameters: Any = Chem.SmilesWriteParams()
    parameters.canonical, parameters.doRandom = False, True
    return [
        Chem.MolToCXSmiles(molecule, parameters, Chem.CXSmilesFields.CX_BOND_ATROPISOMER) for _ in range(8)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    rdBase.SeedRandomNumberGenerator(1)
    lines = [f"# RDKit {rdBase.rdkitVersion}"]
    for smiles in ENUMERATED.strip().splitlines():
        isomers = EnumerateStereoisomers.EnumerateStereoisomers(Chem.MolFromSmiles(smiles))
        lines.append("\t".join([smiles, *sorted({Chem.MolToSmiles(isomer) for isomer in isomers})]))
    (directory / "enumeration.tsv").write_text("\n".join(lines) + "\n")
    records = []
    for smiles in SPELLED.strip().splitlines():
        molecule = Chem.MolFromSmiles(smiles)
        spellings = "\n".join([smiles, *list_spellings(molecule)])
        conformer = Chem.AddHs(molecule)
        rdDistGeom.EmbedMolecule(conformer, randomSeed=1)
        rdDepictor.Compute2DCoords(molecule)
        fields = f"> <SMILES>\n{spellings}\n\n> <RDKIT>\n{rdBase.rdkitVersion}\n\n"
        records += [f"{Chem.MolToMolBlock(conformer)}{fields}$$$$\n", f"{Chem.MolToMolBlock(molecule)}$$$$\n"]
    (directory / "stereo.sdf").write_text("".join(records))


if __name__ == "__main__":
    main()
