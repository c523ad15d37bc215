//! Numbers compared by their exact value, however they are spelled.

use std::cmp::Ordering;

/// `0.digits × 10^exponent`, where the digits neither start nor end with a zero.
struct Decimal<'a> {
    /// -1, 0 or 1.
    sign: i8,
    exponent: i128,
    /// They may hold the decimal point.
    digits: &'a str,
}

/// None if either spells no number.
pub(super) fn compare(one: &str, other: &str) -> Option<Ordering> {
    let one = Decimal::parse(one)?;
    let other = Decimal::parse(other)?;
    if one.sign != other.sign || one.sign == 0 {
        return Some(one.sign.cmp(&other.sign));
    }
    let by_size = one
        .exponent
        .cmp(&other.exponent)
        .then_with(|| one.digits().cmp(other.digits()));
    Some(if one.sign < 0 {
        by_size.reverse()
    } else {
        by_size
    })
}

/// The common case of ids and cents. None if either is spelled otherwise.
pub(super) fn compare_plain_integers(one: &str, other: &str) -> Option<Ordering> {
    let is_plain = |text: &str| is_digits(text) && !text.starts_with('0');
    (is_plain(one) && is_plain(other)).then(|| (one.len(), one).cmp(&(other.len(), other)))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn split_sign(text: &str) -> (i8, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

impl<'a> Decimal<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (sign, text) = split_sign(text);
        let (mantissa, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        let (power_sign, power) = split_sign(power);
        if ![whole, fraction, power].into_iter().all(is_digits) {
            return None;
        }
        let power = i128::from(power.parse().unwrap_or(u64::MAX)) * i128::from(power_sign);
        let significant = mantissa.trim_start_matches(['0', '.']);
        let skipped = mantissa.len() - significant.len();
        let leading_zeros = skipped - usize::from(skipped > whole.len());
        Some(Self {
            sign: if significant.is_empty() { 0 } else { sign },
            exponent: power + whole.len() as i128 - leading_zeros as i128,
            digits: significant.trim_end_matches(['0', '.']),
        })
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.digits.bytes().filter(u8::is_ascii_digit)
    }
}

#[cfg(test)]
mod tests {
    use hookpost_testkit::seeded;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(seeded(4096))]

        #[test]
        fn short_numbers_compare_as_floats_do(
            one in r"-?[0-2]{1,3}(\.[0-2]{1,3})?([eE][+-]?[0-3])?",
            other in r"-?[0-2]{1,3}(\.[0-2]{1,3})?([eE][+-]?[0-3])?",
        ) {
            let float = |text: &str| text.parse::<f64>().unwrap();
            let order = float(&one).partial_cmp(&float(&other));
            prop_assert_eq!(compare(&one, &other), order);
            prop_assert_eq!(compare_plain_integers(&one, &other).or(order), order);
        }
    }

    #[test]
    fn long_numbers_stay_distinct_and_other_text_is_no_number() {
        let long = "100000000000000000000000000001";
        assert_eq!(compare(long, "1e29"), Some(Ordering::Greater));
        assert_eq!(
            compare("1e99999999999999999999999", long),
            Some(Ordering::Greater)
        );
        for text in [
            "", "-", "1.", ".5", "1e", "0x1", "1 ", "NaN", "inf", "1.2.3",
        ] {
            assert_eq!(compare(text, "1"), None, "{text}");
        }
    }
}
