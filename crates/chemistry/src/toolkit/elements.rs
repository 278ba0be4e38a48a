//! Element data.

use cosmolkit::Element;

/// The symbol of an atomic number, or `*` if it names no element.
pub fn symbol(number: u8) -> &'static str {
    Element::from_atomic_number(number).map_or("*", Element::symbol)
}

/// The atomic number of a symbol such as `Cl`.
pub fn number(symbol: &str) -> Option<u8> {
    Element::from_symbol(symbol).map(Element::atomic_number).filter(|&number| number > 0)
}

/// Half the length of a typical single bond, in ångström.
pub fn covalent_radius(number: u8) -> f32 {
    // Organic elements from Cordero et al., Dalton Trans. 2008, 2832; the rest from RDKit's table.
    match number {
        1 => 0.31,
        5 => 0.84,
        6 => 0.76,
        7 => 0.71,
        8 => 0.66,
        9 => 0.57,
        14 => 1.11,
        15 => 1.07,
        16 => 1.05,
        17 => 1.02,
        35 => 1.20,
        53 => 1.39,
        _ => Element::from_atomic_number(number).map_or(0.0, |e| cosmolkit::element_info(e).rb0 as f32),
    }
}
