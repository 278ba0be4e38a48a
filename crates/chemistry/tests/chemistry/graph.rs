use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_chemistry::{Atom, Bond, BondOrder, Molecule};

use crate::molecule;

/// All shortest paths by Floyd and Warshall, with 255 for none.
fn shortest_paths(count: usize, bonds: impl Iterator<Item = Bond>) -> Vec<u8> {
    let mut paths: Vec<u8> =
        (0..count * count).map(|k| if k / count == k % count { 0 } else { 255 }).collect();
    for [a, b] in bonds.map(|bond| bond.atoms.map(usize::from)) {
        (paths[a * count + b], paths[b * count + a]) = (1, 1);
    }
    for via in 0..count {
        for k in 0..count * count {
            paths[k] =
                paths[k].min(paths[k / count * count + via].saturating_add(paths[via * count + k % count]));
        }
    }
    paths
}

#[test]
fn measures_agree_with_brute_force_on_random_graphs() {
    let mut rng = Pcg64::seed_from_u64(3);
    for _ in 0..300 {
        let count: usize = rng.random_range(1..14);
        let pairs = (0..count as u16).flat_map(|a| (0..a).map(move |b| [a, b]));
        let bonds =
            pairs.filter(|_| rng.random_bool(0.2)).map(|atoms| Bond { atoms, order: BondOrder::Single });
        let atoms = vec![Atom { element: 6, charge: 0, isotope: 0 }; count];
        let graph = Molecule { atoms, bonds: bonds.collect(), ..Default::default() };

        let paths = shortest_paths(count, graph.bonds.iter().copied());
        assert_eq!(graph.graph_distances(), paths);
        let leaders = (0..count).filter(|&a| (0..a).all(|b| paths[a * count + b] == 255));
        assert_eq!(graph.fragment_count(), leaders.count());

        let ring = |cut: &Bond| {
            let detours = shortest_paths(count, graph.bonds.iter().copied().filter(|bond| bond != cut));
            detours[usize::from(cut.atoms[0]) * count + usize::from(cut.atoms[1])].checked_add(1)
        };
        let smallest = |atom| graph.bonds.iter().filter(|b| b.atoms.contains(&atom)).filter_map(ring).min();
        let rings: Vec<u8> = (0..count as u16).map(|atom| smallest(atom).unwrap_or(0)).collect();
        assert_eq!(graph.smallest_rings(), rings);
    }
}

#[test]
fn long_paths_and_rings_saturate() {
    let ring = molecule(&format!("S1{}S1", "S".repeat(600)));
    assert_eq!(ring.smallest_rings(), [255; 602]);
    assert_eq!(ring.graph_distances()[254..257], [254, 255, 255]);
}

#[test]
fn the_largest_fragment_keeps_its_charge_and_stereo() {
    let salt = molecule("[Na+].C/C=C/[C@H](O)C(=O)[O-].O");
    assert_eq!(salt.fragment_count(), 3);
    assert_eq!(salt.largest_fragment(), molecule("C/C=C/[C@H](O)C(=O)[O-]"));
}
