use std::str::FromStr;

use hookpost_model::{
    AppId, DeliveryFilter, DeliveryId, EndpointId, EventId, KeyId, Permission, Problem, Result,
    UserId, event_type,
};

use crate::{calls::LogSearch, prelude::*};

/// The log's filters, as they stand in the URL. Those that only deliveries have stay there while events are listed.
#[derive(Clone, Default, PartialEq)]
pub struct LogQuery {
    pub of_events: bool,
    /// As the figures do that link here.
    pub hides_tests: bool,
    pub q: Option<String>,
    pub status: Option<String>,
    pub endpoint: Option<String>,
    pub event_type: Option<String>,
    pub code: Option<String>,
    pub error: Option<String>,
    pub subject: Option<String>,
    pub source: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
}

impl LogQuery {
    pub fn of_url(query: &Query) -> Self {
        let choice = |name| query.get(name).map(|value| value.to_lowercase());
        Self {
            of_events: choice("view").is_some_and(|view| view == "events"),
            hides_tests: choice("test").is_some_and(|test| test == "false"),
            q: query.get("q"),
            status: choice("status"),
            endpoint: choice("endpoint"),
            event_type: query.get("type"),
            code: query.get("code"),
            error: choice("error"),
            subject: query.get("subject"),
            source: choice("source"),
            since: query.get("since"),
            until: query.get("until"),
        }
    }

    /// These filters, with what the form now holds.
    pub fn edited(mut self, fields: &Fields) -> Result<Self> {
        self.q = fields.optional("q");
        self.event_type = fields.optional("type");
        self.subject = fields.optional("subject");
        self.source = fields.optional("source");
        self.since = edited_time(self.since, fields, "since")?;
        self.until = edited_time(self.until, fields, "until")?;
        if !self.of_events {
            self.status = fields.optional("status");
            self.endpoint = fields.optional("endpoint");
            self.code = fields.optional("code");
            self.error = fields.optional("error");
        }
        Ok(self)
    }

    pub fn has_delivery_filters(&self) -> bool {
        [&self.status, &self.endpoint, &self.code, &self.error]
            .into_iter()
            .any(Option::is_some)
    }

    pub fn screen(&self) -> String {
        let view = self.of_events.then(|| "events".into());
        let test = self.hides_tests.then(|| "false".into());
        let parameters = [
            ("view", &view),
            ("test", &test),
            ("q", &self.q),
            ("status", &self.status),
            ("endpoint", &self.endpoint),
            ("type", &self.event_type),
            ("code", &self.code),
            ("error", &self.error),
            ("subject", &self.subject),
            ("source", &self.source),
            ("since", &self.since),
            ("until", &self.until),
        ];
        parameters
            .into_iter()
            .fold(Query::default(), |query, (name, value)| {
                query.with(name, value.clone())
            })
            .after("log")
    }

    pub fn cleared(&self) -> Self {
        Self {
            of_events: self.of_events,
            ..Self::default()
        }
    }

    /// Goes to the log with these filters, or straight to what a pasted id names.
    pub fn open(&self, console: Console) {
        let q = self.q.as_deref().unwrap_or_default();
        if let Ok(id) = q.parse::<EventId>() {
            console.go_to(format!("events/{id}"));
        } else if let Ok(id) = q.parse::<DeliveryId>() {
            console.go_to(format!("deliveries/{id}"));
        } else if let Ok(id) = q.parse::<EndpointId>() {
            console.go_to(format!("endpoints/{id}"));
        } else if let (Ok(id), true) = (
            q.parse::<AppId>(),
            console.may(Permission::ListApplications),
        ) {
            browser::load(&Scope::App(id.to_string()).href("endpoints"));
        } else if q.parse::<KeyId>().is_ok() && console.may(Permission::Administer) {
            browser::load("/settings/keys");
        } else if q.parse::<UserId>().is_ok() && console.may(Permission::Administer) {
            browser::load("/settings/users");
        } else {
            console.go_to(self.screen());
        }
    }

    pub fn search(&self) -> Result<LogSearch> {
        const TIME: &str = "a time such as 2026-01-02T03:04:05Z";
        let mut filter = DeliveryFilter {
            event_type: self.event_type.as_deref().map(type_filter).transpose()?,
            subject: self.subject.clone(),
            source_id: parsed("source", &self.source, "a source's id")?,
            ignore_case: true,
            test: self.hides_tests.then_some(false),
            since: parsed("since", &self.since, TIME)?,
            until: parsed("until", &self.until, TIME)?,
            q: self.q.clone(),
            ..DeliveryFilter::default()
        };
        if filter.until.is_some() && filter.since >= filter.until {
            return Err(Problem::invalid("until", "Until must be later than From."));
        }
        if !self.of_events {
            let statuses = "delivered, pending, abandoned or missed, or several joined by commas";
            let codes = "a status code such as 503, or a class such as 5xx";
            let errors = "a kind of failure, such as timeout, connect or tls";
            filter.status = parsed("status", &self.status, statuses)?;
            filter.webhook_id = parsed("endpoint", &self.endpoint, "an endpoint's id")?;
            filter.response_code = parsed("code", &self.code, codes)?;
            filter.error = parsed("error", &self.error, errors)?;
        }
        Ok(LogSearch {
            of_events: self.of_events,
            filter,
        })
    }
}

/// The field shows whole minutes, so a link's exact time is kept for as long as the field is not changed.
fn edited_time(before: Option<String>, fields: &Fields, name: &str) -> Result<Option<String>> {
    let shown = before
        .as_deref()
        .and_then(|time| time.parse().ok())
        .map(browser::to_time_input);
    if shown == Some(fields.text(name)) {
        return Ok(before);
    }
    Ok(fields.time(name)?.map(|time| time.to_string()))
}

/// Refuses what no event's type could match.
fn type_filter(text: &str) -> Result<String> {
    let advice = "The filter \"type\" takes a name such as order.paid, or a pattern such as order.*. A * can only stand at the end.";
    match event_type::subscriptions(&[text.into()]) {
        Ok(_) => Ok(text.into()),
        Err(_) => Err(Problem::invalid("type", advice)),
    }
}

fn parsed<T: FromStr>(name: &str, text: &Option<String>, expected: &str) -> Result<Option<T>> {
    text.as_deref()
        .map(str::parse)
        .transpose()
        .map_err(|_| Problem::invalid(name, format!("The filter \"{name}\" takes {expected}.")))
}
