//! Ids. Each is stored as one integer and shown as a prefix and 13 base-32 digits.
//!
//! The integer is 42 bits of Unix milliseconds, 11 of sequence and 10 naming the process that made it. So ids sort
//! by time, and a range of time is a range of ids.

use std::{array, fmt, str::FromStr};

use crate::Timestamp;

const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const BITS_A_DIGIT: usize = 5;
const LENGTH: usize = 13;
const TIME_SHIFT: u32 = 21;

/// The distance between two ids that one process makes in a row, and so the number of processes told apart.
pub const ID_STEP: i64 = 1 << 10;

/// The lowest id that can be made at `time`.
pub fn first_id_at(time: Timestamp) -> i64 {
    time.millis().clamp(0, i64::MAX >> TIME_SHIFT) << TIME_SHIFT
}

/// When an id was made.
pub fn time_of_id(id: i64) -> Timestamp {
    Timestamp::from_millis(id >> TIME_SHIFT)
}

fn write(formatter: &mut fmt::Formatter<'_>, prefix: &str, id: i64) -> fmt::Result {
    let digits: [u8; LENGTH] = array::from_fn(|index| {
        DIGITS[(id >> (BITS_A_DIGIT * (LENGTH - 1 - index))) as usize % DIGITS.len()]
    });
    formatter.write_str(prefix)?;
    formatter.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
}

fn read(text: &str, prefix: &str) -> Option<i64> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text
        .strip_prefix(prefix)
        .filter(|digits| digits.len() == LENGTH)?;
    digits.bytes().try_fold(0i64, |id, digit| {
        let value = DIGITS.iter().position(|known| *known == digit)?;
        id.checked_mul(DIGITS.len() as i64)?
            .checked_add(value as i64)
    })
}

macro_rules! ids {
    ($($name:ident = $prefix:literal,)+) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub i64);

        impl $name {
            pub const PREFIX: &str = $prefix;

            pub fn created_at(self) -> Timestamp {
                time_of_id(self.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write(formatter, $prefix, self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, formatter)
            }
        }

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                read(text, $prefix).map(Self).ok_or(concat!("use an id such as ", $prefix, "3820c4k9p00f2"))
            }
        }

        travels_as_text!($name, |schema| {
            schema.pattern(Some(concat!("^", $prefix, "[0-7][0-9a-hjkmnp-tv-z]{12}$"))).examples([concat!($prefix, "3820c4k9p00f2")])
        });
        column!($name, i64, |id| Ok(Self(id)));
    )+};
}

ids! {
    AppId = "app_",
    AuditId = "aud_",
    DeliveryId = "dlv_",
    EndpointId = "whk_",
    EventId = "evt_",
    KeyId = "key_",
    SourceId = "src_",
    UserId = "usr_",
}

impl AppId {
    pub const DEFAULT: Self = Self(1);
    pub const SYSTEM: Self = Self(2);

    pub fn is_built_in(self) -> bool {
        self == Self::DEFAULT || self == Self::SYSTEM
    }
}

#[cfg(test)]
mod tests {
    use hookpost_testkit::seeded;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(seeded(1024))]

        #[test]
        fn ids_sort_as_text_and_are_read_back_however_they_are_pasted(one in 0..i64::MAX, other in 0..i64::MAX) {
            let text = EventId(one).to_string();
            let other_text = EventId(other).to_string();
            prop_assert_eq!(text.cmp(&other_text), one.cmp(&other));
            prop_assert_eq!(format!(" {}\n", text.to_uppercase()).parse(), Ok(EventId(one)));
            prop_assert!(text.parse::<DeliveryId>().is_err());
        }
    }
}
