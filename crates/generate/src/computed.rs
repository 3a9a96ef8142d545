//! The rules whose choices are worked out, since a list would hold only a few of their kind.

use fastrand::Rng;

/// The bits of value in each signed and unsigned integer type from 16 to 128 bits, and in the
/// mantissas of the two floats. The narrower types are among the `round` numbers.
const WIDTHS: [u32; 10] = [15, 16, 24, 31, 32, 53, 63, 64, 127, 128];
/// Where the digits that a double keeps run out, and where printing turns to exponents.
const DECIMAL_DIGITS: std::ops::RangeInclusive<u32> = 15..=22;
/// How often a large number is at a power of ten, and not at a power of two.
const DECIMAL_ONE_IN: u32 = 6;

pub fn rule(name: &str, rng: &mut Rng) -> Option<Vec<u8>> {
    Some(match name {
        "huge" => integer_limit(rng).into(),
        "float-limit" => float_limit(rng).into(),
        "byte" => vec![rng.u8(0x80..)],
        "control" => vec![rng.choice((0..0x20).chain([0x7f]).collect::<Vec<u8>>())?],
        "delimited" => delimited(rng).into(),
        _ => return None,
    })
}

/// A substitution with a delimiter of its own, which also stands escaped in the pattern or the replacement.
fn delimited(rng: &mut Rng) -> String {
    let mark = rng.choice(",|#+.*&1a :".chars().collect::<Vec<_>>()).unwrap_or(',');
    let mut part = |plain: [&str; 3]| {
        let plain = plain[rng.usize(..plain.len())];
        if rng.bool() { plain.to_owned() } else { format!("{plain}\\{mark}") }
    };
    format!("s{mark}{}{mark}{}{mark}", part(["", "[0-9]", r"\([b-z]\)"]), part(["", "X", "<"]))
}

/// A power at which some type overflows or loses digits, or one of its neighbours.
fn integer_limit(rng: &mut Rng) -> String {
    let below = match super::one_in(DECIMAL_ONE_IN, rng) {
        true => 10u128.pow(rng.u32(DECIMAL_DIGITS)) - 1,
        false => u128::MAX >> (u128::BITS - WIDTHS[rng.usize(..WIDTHS.len())]),
    };
    // The last digit is added apart, since the largest of them fit no type.
    let last = below % 10 + rng.u128(..=2);
    format!("{}{}", below / 10 + last / 10, last % 10)
}

/// The largest, the smallest normal and the smallest number of either float, or the next above 1; or a neighbour.
fn float_limit(rng: &mut Rng) -> String {
    let singles = [f32::MAX, f32::MIN_POSITIVE, f32::from_bits(1), 1.0 + f32::EPSILON].map(f64::from);
    let doubles = [f64::MAX, f64::MIN_POSITIVE, f64::from_bits(1), 1.0 + f64::EPSILON];
    let limit = if rng.bool() { singles } else { doubles }[rng.usize(..singles.len())];
    let near = [limit, limit.next_down(), limit.next_up()][rng.usize(..3)];
    if near.is_finite() { format!("{near:e}") } else { format!("1e{}", f64::MAX_10_EXP + 1) }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_width_has_its_limit_and_both_neighbours() {
        let rng = &mut Rng::with_seed(1);
        let made: HashSet<String> = (0..2000).flat_map(|_| [integer_limit(rng), float_limit(rng)]).collect();
        let powers = [15, 16, 24, 31, 32, 53, 63, 64, 127].map(|bits| 1u128 << bits);
        let near = powers.into_iter().flat_map(|power| [power - 1, power, power + 1]).map(|number| number.to_string());
        let others =
            ["340282366920938463463374607431768211457", "1000000000000000", "1.7976931348623157e308", "5e-324"];
        for number in near.chain(others.map(String::from)) {
            assert!(made.contains(&number), "{number}");
        }
    }
}
