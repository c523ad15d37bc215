use std::str::FromStr;

use hookpost_model::{Number, Problem, Result, Secret, Timestamp, json::RawJson};
use web_sys::{FormData, HtmlFormElement};

use crate::{browser, words};

/// What was typed into a form. A field that is left empty reads as `None`.
pub struct Fields(pub FormData, pub HtmlFormElement);

impl Fields {
    pub fn exact(&self, name: &str) -> String {
        self.0.get(name).as_string().unwrap_or_default()
    }

    pub fn text(&self, name: &str) -> String {
        self.exact(name).trim().into()
    }

    pub fn optional(&self, name: &str) -> Option<String> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    /// Exactly as typed, whichever line ends the browser sends.
    pub fn code(&self, name: &str) -> String {
        self.exact(name).replace("\r\n", "\n")
    }

    pub fn password(&self, name: &str) -> Secret {
        self.exact(name).into()
    }

    pub fn is_checked(&self, name: &str) -> bool {
        self.0.has(name)
    }

    /// For names that may hold spaces.
    pub fn comma_list(&self, name: &str) -> Vec<String> {
        let text = self.exact(name);
        let names = text
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        names.map(String::from).collect()
    }

    /// The words of all the fields with this name, however they are separated.
    pub fn list(&self, name: &str) -> Vec<String> {
        let values: Vec<String> = self
            .0
            .get_all(name)
            .iter()
            .filter_map(|value| value.as_string())
            .collect();
        let words = values
            .iter()
            .flat_map(|value| value.split(|c: char| c.is_whitespace() || ",;".contains(c)));
        words
            .filter(|word| !word.is_empty())
            .map(String::from)
            .collect()
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.read(name, "Type a whole number, such as 10.", |text| {
            text.parse().ok()
        })
    }

    pub fn fraction(&self, name: &str) -> Result<Option<Number>> {
        self.read(name, "Type a number, such as 0.5.", |text| {
            text.parse()
                .ok()
                .filter(|n: &f64| n.is_finite())
                .map(Number)
        })
    }

    pub fn seconds(&self, name: &str) -> Result<Option<Number>> {
        self.read(
            name,
            "Type a length of time, such as 30s, 10m, 2h or 1d.",
            words::read_seconds,
        )
    }

    pub fn time(&self, name: &str) -> Result<Option<Timestamp>> {
        let advice = "Pick both a date and a time, or neither.";
        // One that is half filled in has no value, just like an empty one.
        if let Ok(Some(_)) = self.1.query_selector(&format!("[name='{name}']:invalid")) {
            return Err(Problem::invalid(name, advice));
        }
        self.read(name, advice, browser::from_time_input)
    }

    /// The fields `since` and `until`.
    pub fn time_range(&self) -> Result<(Option<Timestamp>, Option<Timestamp>)> {
        let since = self.time("since")?;
        let until = self.time("until")?;
        if until.is_some() && since >= until {
            return Err(Problem::invalid("until", "Until must be later than From."));
        }
        Ok((since, until))
    }

    pub fn choice<T: FromStr>(&self, name: &str) -> Result<T> {
        self.text(name)
            .parse()
            .map_err(|_| Problem::invalid(name, "Pick one."))
    }

    pub fn json(&self, name: &str) -> Result<Option<RawJson>> {
        self.optional(name)
            .map(|text| RawJson::parse(name, &text))
            .transpose()
    }

    pub fn read<T>(
        &self,
        name: &str,
        advice: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        self.optional(name)
            .map(|text| parse(&text).ok_or_else(|| Problem::invalid(name, advice)))
            .transpose()
    }
}
