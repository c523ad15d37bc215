//! Checking a source's secret and options.

use hookpost_model::{Problem, Result, Secret, SourceOptions, limits, text};
use http::HeaderName;

use super::Provider;

impl Provider {
    pub fn checked_secret(&self, secret: &Secret) -> Result<Secret> {
        let secret = text::without_byte_order_mark(secret.expose()).trim();
        let refuse = |detail| Problem::invalid("secret", detail);
        if secret.is_empty() || secret.len() > limits::HEADER_VALUE_CHARS {
            return Err(refuse(
                "Use 1 to 4,096 characters, or leave it out until you know it.",
            ));
        }
        let secret = (self.read_secret)(secret).map_err(refuse)?;
        match secret.contains(char::is_control) {
            true => Err(refuse(
                "Leave out line breaks, tabs and other control characters.",
            )),
            false => Ok(secret.into()),
        }
    }

    /// As they are stored, or the first thing wrong with them.
    pub fn checked_options(&self, given: SourceOptions) -> Result<SourceOptions> {
        self.check(given)
            .map_err(|problem| problem.within("options"))
    }

    fn check(&self, given: SourceOptions) -> Result<SourceOptions> {
        let line = |name, text: &Option<String>| text::optional_line(name, text.as_deref());
        let place = |name, text| line(name, text)?.map(|text| place(name, &text)).transpose();
        let options = SourceOptions {
            subject: place("subject", &given.subject)?,
            verify_token: line("verify_token", &given.verify_token)?,
            header: line("header", &given.header)?
                .map(|name| header_name("header", &name))
                .transpose()?,
            // A space at its end counts, as in `Bearer `.
            prefix: line("prefix", &given.prefix)?
                .and(given.prefix.as_deref())
                .map(|prefix| prefix.trim_start().into()),
            id: place("id", &given.id)?,
            event_type: place("type", &given.event_type)?,
            ..given
        };
        let serde_json::Value::Object(set) = serde_json::json!(options) else {
            unreachable!("a struct is written as an object")
        };
        if let Some(name) = set
            .keys()
            .find(|name| *name != "subject" && !self.options.contains(&name.as_str()))
        {
            return Err(Problem::invalid(
                name,
                format!("A {} source has no such option.", self.name),
            ));
        }
        if self.options.contains(&"header") && options.header.is_none() {
            return Err(Problem::invalid(
                "header",
                "Name the header that holds the signature or the token.",
            ));
        }
        // It would become part of an event, which many can read.
        let secret_place = options
            .header
            .as_ref()
            .map(|name| format!("header:{name}").to_ascii_lowercase());
        for (name, place) in [("subject", &options.subject), ("type", &options.event_type)] {
            if place.is_some() && place.as_deref().map(str::to_ascii_lowercase) == secret_place {
                return Err(Problem::invalid(
                    name,
                    "That header holds the signature or the token. Name another.",
                ));
            }
        }
        Ok(options)
    }
}

fn header_name(field: &str, name: &str) -> Result<String> {
    let name = name.trim();
    HeaderName::try_from(name)
        .map_err(|_| Problem::invalid(field, "Use a header's name, such as X-Signature."))?;
    Ok(name.into())
}

fn place(field: &str, text: &str) -> Result<String> {
    let (part, name) = text.split_once(':').unwrap_or_default();
    match part.trim().to_ascii_lowercase().as_str() {
        "header" => Ok(format!("header:{}", header_name(field, name)?)),
        "body"
            if name
                .trim()
                .split('.')
                .all(|step| !step.is_empty() && !step.contains(['[', '$'])) =>
        {
            Ok(format!("body:{}", name.trim()))
        }
        _ => Err(Problem::invalid(
            field,
            "Write header:NAME, or body:PATH as in body:data.items.0.id.",
        )),
    }
}
