"""Calls CONFORGE, from the package `cdpkit`."""

from functools import cache
from typing import Any

from rdkit import Chem

from sdf_records import Floats


@cache
def get_generator(max_count: int, timeout_seconds: int) -> Any:
    """One generator for each process, since it caches fragments."""
    from CDPL import ConfGen

    generator = ConfGen.ConformerGenerator()
    generator.settings.assign(ConfGen.ConformerGeneratorSettings.SMALL_SET_DIVERSE)
    generator.settings.maxNumOutputConformers = max_count
    generator.settings.timeout = 1000 * timeout_seconds
    return generator


def generate_conformers(generator: Any, smiles: str) -> list[Floats]:
    """Conformers in order of energy. The atoms of `smiles` come first, then the added hydrogens by parent."""
    from CDPL import Chem as CDPLChem
    from CDPL import ConfGen

    molecule = CDPLChem.parseSMILES(smiles)
    ConfGen.prepareForConformerGeneration(molecule)
    status = generator.generate(molecule)
    codes = ConfGen.ReturnCode
    if status not in (codes.SUCCESS, codes.TOO_MUCH_SYMMETRY, codes.TIMEOUT):
        return []
    return [generator.getConformer(index).toArray(False) for index in range(generator.getNumConformers())]


def build_molecule(smiles: str, conformers: list[Floats]) -> Chem.Mol:
    """An RDKit molecule with the output of `generate_conformers`."""
    parameters: Any = Chem.SmilesParserParams()
    parameters.removeHs = False
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles, parameters))
    for positions in conformers:
        if len(positions) != molecule.GetNumAtoms():
            raise ValueError(f"{smiles}: {len(positions)} atoms in CDPKit, {molecule.GetNumAtoms()} in RDKit")
        conformer = Chem.Conformer(len(positions))
        conformer.SetPositions(positions)
        molecule.AddConformer(conformer, assignId=True)
    return molecule
