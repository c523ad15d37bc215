//! Writing a time for people.

use bigdecimal::{RoundingMode, ToPrimitive};
use jiff::{Timestamp, civil::DateTime, fmt::strtime, tz::TimeZone};

use super::prelude::*;

const USUAL_FORMAT: &str = "%Y-%m-%d %H:%M:%S %Z";
/// A directive of five bytes may ask for 255.
const MOST_GROWTH: usize = 64;
const STEPS_A_TIME: usize = 100;
/// The first use of a zone reads its rules.
const STEPS_A_ZONE: usize = 1000;
/// As seconds this is in the year 5138, and as milliseconds in 1973.
const FIRST_IN_MILLISECONDS: u64 = 100_000_000_000;

pub fn format<'a>(
    value: &Value<'a>,
    arguments: &[Value<'a>],
    budget: &mut Budget,
) -> Run<Value<'a>> {
    if value.is_nothing() {
        return Ok(Value::Absent);
    }
    let format = if arguments[0].is_nothing() {
        USUAL_FORMAT.into()
    } else {
        text_of(&arguments[0], budget)?
    };
    budget.spend(STEPS_A_TIME)?;
    budget.spend_on_bytes(format.len() * MOST_GROWTH)?;
    let zone = match &*text_of(&arguments[1], budget)? {
        "" => TimeZone::UTC,
        name => {
            budget.spend(STEPS_A_ZONE)?;
            TimeZone::get(name).map_err(|_| {
                RenderError::misfit("there is no such time zone. Use a name such as Europe/Berlin.")
            })?
        }
    };
    let time = time_in(&text_of(value, budget)?, &zone, budget)?.ok_or_else(|| {
        RenderError::misfit(
            "this needs a time such as 2026-03-14T09:30:00Z, a date, or seconds since 1970.",
        )
    })?;
    // As in Python, it has six digits. Here it would drop the zeros at its end.
    let format =
        Vec::from_iter(format.split("%%").map(|part| part.replace("%f", "%6f"))).join("%%");
    strtime::format(&*format, &time.to_zoned_datetime(zone))
        .map(Value::from)
        .map_err(|_| {
            RenderError::misfit("this time format cannot be read. Use one such as %d %b %Y, %H:%M.")
        })
}

/// A time without an offset is taken for UTC. A date is the same day in every zone.
fn time_in(text: &str, zone: &TimeZone, budget: &mut Budget) -> Run<Option<Timestamp>> {
    let text = text.trim();
    if crate::shaping::decimal::compare(text, "0").is_none() {
        let own_zone = if text.contains(['T', 't', ' ']) {
            &TimeZone::UTC
        } else {
            zone
        };
        let civil = || own_zone.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        return Ok(text.parse().ok().or_else(civil));
    }
    let thousandths = Figure::parse(text, budget)?.rounded(3, RoundingMode::Floor, budget)?;
    let milliseconds = thousandths
        .into_bigint_and_scale()
        .0
        .to_i64()
        .map(
            |thousandths| match thousandths.unsigned_abs() / 1000 < FIRST_IN_MILLISECONDS {
                true => thousandths,
                false => thousandths / 1000,
            },
        );
    Ok(milliseconds.and_then(|milliseconds| Timestamp::from_millisecond(milliseconds).ok()))
}
