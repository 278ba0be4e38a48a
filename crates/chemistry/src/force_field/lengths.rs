//! Bond lengths estimated from covalent radii, electronegativity and bond order.

use crate::element::{CARBON, HYDROGEN, NITROGEN};
use crate::vsepr::Shell;
use crate::{BondOrder, Molecule, Neighbours};

/// The single-bond radius in Å and the Allred–Rochow electronegativity of a main-group element.
/// They extend MMFF's own table, which its rule for missing bond lengths uses.
pub(super) fn get_element_constants(element: u8) -> Option<[f64; 2]> {
    match element {
        4 => Some([1.08, 1.47]),
        5 => Some([0.81, 2.01]),
        13 => Some([1.18, 1.47]),
        31 => Some([1.26, 1.82]),
        32 => Some([1.22, 2.02]),
        33 => Some([1.23, 2.20]),
        34 => Some([1.16, 2.48]),
        36 => Some([1.10, 2.94]),
        49 => Some([1.41, 1.49]),
        50 => Some([1.40, 1.72]),
        51 => Some([1.41, 1.82]),
        52 => Some([1.35, 2.01]),
        54 => Some([1.31, 2.40]),
        81 => Some([1.48, 1.44]),
        82 => Some([1.50, 1.55]),
        83 => Some([1.50, 1.67]),
        _ => super::tables::ELEMENTS.get(&[element]).copied(),
    }
}

pub(super) struct LengthEstimator<'a> {
    pub molecule: &'a Molecule,
    pub neighbours: &'a Neighbours,
}

impl LengthEstimator<'_> {
    /// The force constant in mdyn/Å and the length in Å, or `None` if an element has no radius.
    pub fn estimate_bond(&self, [a, b]: [u16; 2]) -> Option<[f64; 2]> {
        let elements = [a, b].map(|atom| self.get_element(atom));
        let [radius_a, chi_a] = get_element_constants(elements[0])?;
        let [radius_b, chi_b] = get_element_constants(elements[1])?;
        let polarity = (chi_a - chi_b).abs().powf(1.4);
        if elements.contains(&HYDROGEN) {
            let length = match elements {
                [HYDROGEN, HYDROGEN] => 0.741,
                _ => radius_a + radius_b - 0.05 * polarity,
            };
            return Some([5.0 * (1.09 / length).powi(2), length]);
        }
        let single = if elements == [9, 9] { 1.412 } else { radius_a + radius_b - 0.085 * polarity };
        let order = self.estimate_order(a, b).max(self.estimate_order(b, a));
        let order = self.average_terminal_order(a, b).or(self.average_terminal_order(b, a)).unwrap_or(order);
        // Pauling's relation: each doubling of the order shortens a bond equally.
        let heaviest = elements[0].max(elements[1]);
        let slope = if heaviest < 10 || (heaviest < 18 && elements.contains(&8)) { 0.20 } else { 0.16 };
        let length = single - slope * order.log2() + self.adjust_radius(a, b) + self.adjust_radius(b, a);
        Some([5.0 * (1.45 / length).powi(3) * order.sqrt(), length])
    }

    fn get_element(&self, atom: u16) -> u8 {
        self.molecule.atoms[usize::from(atom)].element
    }

    fn get_shell(&self, atom: u16) -> Option<Shell> {
        Shell::new(&self.molecule.atoms[usize::from(atom)], self.neighbours.orders(atom.into()))
    }

    /// Whether an atom has a π bond, or a lone pair that conjugates.
    pub fn has_pi_electrons(&self, atom: u16) -> bool {
        let is_donor = matches!(self.get_element(atom), 6..=8 | 16 | 34);
        self.get_shell(atom).is_some_and(|shell| {
            shell.degree < 4
                && (shell.is_aromatic || shell.valence > shell.degree || (is_donor && shell.lone_pairs > 0))
        })
    }

    /// The drawn order, raised where a radical or a charged carbon at `atom` conjugates with `other`.
    fn estimate_order(&self, atom: u16, other: u16) -> f64 {
        let is_open = self.get_shell(atom).is_some_and(|shell| {
            let is_trivalent_carbon = self.get_element(atom) == CARBON && shell.valence == 3;
            (shell.is_radical || is_trivalent_carbon) && shell.valence == shell.degree && !shell.is_aromatic
        });
        match self.neighbours.order(atom, other) {
            Some(BondOrder::Triple) => 3.0,
            Some(BondOrder::Double) => 2.0,
            Some(BondOrder::Aromatic) if self.get_element(atom).max(self.get_element(other)) > 10 => 1.4,
            Some(BondOrder::Aromatic) => 1.6,
            _ if is_open && self.has_pi_electrons(other) => 1.5,
            _ => 1.0,
        }
    }

    /// For a terminal oxygen or sulfur, the mean order of all such atoms of its element on `centre`.
    fn average_terminal_order(&self, centre: u16, terminal: u16) -> Option<f64> {
        let element = self.get_element(terminal);
        let is_terminal = |&atom: &u16| {
            self.get_element(atom) == element
                && self.neighbours[atom.into()].len() == 1
                && self.get_shell(atom).is_some_and(|shell| !shell.is_radical)
        };
        if !matches!(element, 8 | 16) || !is_terminal(&terminal) {
            return None;
        }
        let terminals: Vec<_> = self.neighbours[centre.into()].iter().copied().filter(is_terminal).collect();
        let drawn: f64 = terminals.iter().map(|&atom| self.estimate_order(centre, atom)).sum();
        // A charge-separated X⁺–O⁻ is a double bond in a heavy oxide, and part of one on unsaturated nitrogen.
        let charge = f64::from(self.molecule.atoms[usize::from(centre)].charge.max(0));
        let dative = match self.get_element(centre) {
            11.. => charge,
            NITROGEN if drawn == 1.0 && self.has_pi_electrons(centre) => 0.5 * charge,
            _ => 0.0,
        };
        let mean = (drawn + dative) / terminals.len() as f64;
        // Resonance shortens the bonds more than their mean order implies.
        Some(if mean > 1.0 && mean < 2.0 && terminals.len() > 1 { mean + 0.25 } else { mean })
    }

    fn is_unsaturated(&self, atom: u16) -> bool {
        self.get_element(atom) < 10
            && self.neighbours.orders(atom.into()).iter().any(|&o| o != BondOrder::Single)
    }

    /// Whether `atom` is in a three-membered ring that `other` is outside.
    fn is_cyclopropyl_substituent(&self, atom: u16, other: u16) -> bool {
        let around = || self.neighbours.except(atom, other);
        around().any(|a| around().any(|b| self.neighbours.order(a, b).is_some()))
    }

    /// The change in the radius of `atom`, in its bond to `other`, that its hybridisation causes.
    fn adjust_radius(&self, atom: u16, other: u16) -> f64 {
        let Some(shell) = self.get_shell(atom) else { return 0.0 };
        let order = self.neighbours.order(atom, other);
        match (self.get_element(atom), shell.steric_number(), order) {
            (5 | 13, 4.., _) => 0.085,
            (16, 6, _) => -0.04,
            (CARBON | NITROGEN, 2, Some(BondOrder::Single)) => -0.08,
            (CARBON | NITROGEN, 2, Some(BondOrder::Double)) if shell.degree == 2 => -0.04,
            (CARBON, 3, Some(BondOrder::Single)) if self.get_element(other) != 5 => -0.04,
            (CARBON, 4, _) if self.is_cyclopropyl_substituent(atom, other) => -0.03,
            (NITROGEN, 3 | 4, Some(BondOrder::Single)) if shell.degree < 4 && self.is_unsaturated(other) => {
                -0.03
            }
            _ => 0.0,
        }
    }
}
