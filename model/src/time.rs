use std::{
    fmt,
    ops::{Add, RangeInclusive, Sub},
    str::FromStr,
    time::Duration,
};

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// The instants that RFC 3339 can spell in UTC: the years 0000 to 9999.
const SPELLABLE: RangeInclusive<i64> = -62_167_219_200_000..=253_402_207_200_000;

/// An instant, in Unix milliseconds. It is written as RFC 3339 in UTC and read with any offset.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    pub const fn seconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    pub const fn start_of_hour(self) -> Self {
        Self(self.0 - self.0.rem_euclid(HOUR.as_millis() as i64))
    }

    pub const fn start_of_day(self) -> Self {
        Self(self.0 - self.0.rem_euclid(DAY.as_millis() as i64))
    }

    pub fn start_of_month(self) -> Self {
        let day = jiff::tz::Offset::UTC.to_datetime(self.spellable()).day();
        self.start_of_day() - DAY * u32::from(day.unsigned_abs() - 1)
    }

    fn spellable(self) -> jiff::Timestamp {
        let millis = self.0.clamp(*SPELLABLE.start(), *SPELLABLE.end());
        jiff::Timestamp::from_millisecond(millis).unwrap_or_default()
    }

    /// The time from `earlier` to this instant, or zero if it is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

fn millis_of(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis_of(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis_of(duration)))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.3}", self.spellable())
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl FromStr for Timestamp {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let millis = text
            .trim()
            .parse()
            .ok()
            .map(jiff::Timestamp::as_millisecond);
        millis
            .filter(|millis| SPELLABLE.contains(millis))
            .map(Self)
            .ok_or("use an RFC 3339 time with an offset, such as 2026-01-02T03:04:05Z (in a URL, write + as %2B)")
    }
}

travels_as_text!(Timestamp, |schema| {
    use utoipa::openapi::{KnownFormat, SchemaFormat};
    schema
        .format(Some(SchemaFormat::KnownFormat(KnownFormat::DateTime)))
        .examples(["2026-01-02T03:04:05.678Z"])
});
column!(Timestamp, i64, |millis| Ok(Self(millis)));
