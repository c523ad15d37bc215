//! A brand's colour, and the shades of it that keep text readable.

use std::{fmt, str::FromStr};

/// WCAG's least contrast for ordinary text.
const READABLE: f64 = 4.5;
const WHITE: Color = Color([255; 3]);
const BLACK: Color = Color([0; 3]);
/// The lightest surface of the dark theme, and the darkest of the light one, in `style/tokens.css`.
const DARK_SURFACE: Color = Color([0x1f, 0x24, 0x31]);
const LIGHT_SURFACE: Color = Color([0xf1, 0xf3, 0xf6]);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Color([u8; 3]);

/// The text in a brand's colour on one theme, and the tint that such text may stand on.
struct Accent {
    text: Color,
    tint: Color,
}

impl Color {
    /// The design tokens that follow a brand, as CSS properties and their values.
    pub fn tokens(self) -> [(&'static str, String); 5] {
        let light = self.accent(LIGHT_SURFACE, BLACK);
        let dark = self.accent(DARK_SURFACE, WHITE);
        let by_theme = |light: Self, dark: Self| format!("light-dark({light}, {dark})");
        [
            ("--color-action", self.to_string()),
            ("--color-on-action", self.text_on_it().to_string()),
            ("--color-accent", by_theme(light.text, dark.text)),
            ("--color-accent-soft", by_theme(light.tint, dark.tint)),
            ("--color-plot", by_theme(light.text, dark.text)),
        ]
    }

    fn text_on_it(self) -> Self {
        if self.contrast(WHITE) >= READABLE {
            WHITE
        } else {
            BLACK
        }
    }

    /// It moves towards `ink` no further than it must.
    fn accent(self, surface: Self, ink: Self) -> Accent {
        let tint = surface.mixed(self, 10);
        let is_readable = |text: &Self| text.contrast(tint).min(text.contrast(surface)) >= READABLE;
        let mut shades = (0..100).map(|percent| self.mixed(ink, percent));
        Accent {
            text: shades.find(is_readable).unwrap_or(ink),
            tint,
        }
    }

    fn mixed(self, other: Self, percent: u32) -> Self {
        Self(std::array::from_fn(|channel| {
            let sum = u32::from(self.0[channel]) * (100 - percent)
                + u32::from(other.0[channel]) * percent;
            (sum / 100) as u8
        }))
    }

    fn contrast(self, other: Self) -> f64 {
        let ratio = (self.luminance() + 0.05) / (other.luminance() + 0.05);
        ratio.max(ratio.recip())
    }

    /// As WCAG 2 defines it.
    fn luminance(self) -> f64 {
        let [red, green, blue] = self.0.map(|channel| match f64::from(channel) / 255.0 {
            share @ ..=0.04045 => share / 12.92,
            share => ((share + 0.055) / 1.055).powf(2.4),
        });
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }
}

impl FromStr for Color {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_hex = |digits: &&str| {
            digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        let digits = text.trim().strip_prefix('#').filter(is_hex);
        let number = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let [_, channels @ ..] = number.ok_or("use a colour such as #0a7d55")?.to_be_bytes();
        Ok(Self(channels))
    }
}

impl fmt::Display for Color {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(formatter, "#{red:02x}{green:02x}{blue:02x}")
    }
}

travels_as_text!(Color, |schema| schema.pattern(Some("^#[0-9a-fA-F]{6}$")));
column!(Color, String, |text| Ok(text.parse()?));

#[cfg(test)]
mod tests {
    use hookpost_testkit::seeded;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn contrast_is_as_wcag_gives_it() {
        let grey: Color = " #767676 ".parse().unwrap();
        assert_eq!(format!("{:.2}", grey.contrast(WHITE)), "4.54");
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn text_stays_readable_whatever_the_colour(channels: [u8; 3]) {
            let color = Color(channels);
            prop_assert_eq!(color.to_string().to_uppercase().parse(), Ok(color));
            prop_assert!(color.text_on_it().contrast(color) >= READABLE);
            for (surface, ink) in [(LIGHT_SURFACE, BLACK), (DARK_SURFACE, WHITE)] {
                let Accent { text, tint } = color.accent(surface, ink);
                prop_assert!(text.contrast(tint).min(text.contrast(surface)) >= READABLE);
            }
        }
    }
}
