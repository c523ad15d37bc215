use std::str::FromStr;

use hookpost_model::{
    AppId, DeliveryFilter, DeliveryId, EndpointId, EventId, KeyId, Permission, Problem, Result,
    UserId,
};

use crate::{calls::LogSearch, prelude::*};

/// The log's filters, as they stand in the URL.
#[derive(Clone, Default, PartialEq)]
pub struct LogQuery {
    pub of_events: bool,
    pub q: Option<String>,
    pub status: Option<String>,
    pub endpoint: Option<String>,
    pub event_type: Option<String>,
    pub code: Option<String>,
    pub subject: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
}

impl LogQuery {
    pub fn of_url(query: &Query) -> Self {
        Self::read(|name| query.get(name))
    }

    pub fn of_form(fields: &Fields) -> Self {
        Self::read(|name| match name {
            "since" | "until" => fields.time(name).ok()?.map(|time| time.to_string()),
            _ => fields.optional(name),
        })
    }

    fn read(value: impl Fn(&str) -> Option<String>) -> Self {
        let of_events = value("view").is_some_and(|view| view.eq_ignore_ascii_case("events"));
        let of_deliveries = |name| value(name).filter(|_| !of_events);
        Self {
            of_events,
            q: value("q"),
            status: of_deliveries("status"),
            endpoint: of_deliveries("endpoint"),
            event_type: value("type"),
            code: of_deliveries("code"),
            subject: value("subject"),
            since: value("since"),
            until: value("until"),
        }
    }

    pub fn screen(&self) -> String {
        let Self {
            of_events,
            q,
            status,
            endpoint,
            event_type,
            code,
            subject,
            since,
            until,
        } = self;
        let view = &of_events.then(|| "events".into());
        let names = [
            "view", "q", "status", "endpoint", "type", "code", "subject", "since", "until",
        ];
        let pairs = names.into_iter().zip([
            view, q, status, endpoint, event_type, code, subject, since, until,
        ]);
        pairs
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
            console.go_to("settings/keys");
        } else if q.parse::<UserId>().is_ok() && console.may(Permission::Administer) {
            console.go_to("settings/users");
        } else {
            console.go_to(self.screen());
        }
    }

    pub fn search(&self) -> Result<LogSearch> {
        const TIME: &str = "a time such as 2026-01-02T03:04:05Z";
        let filter = DeliveryFilter {
            status: parsed(
                "status",
                &self.status,
                "delivered, pending, abandoned or missed",
            )?,
            webhook_id: parsed("endpoint", &self.endpoint, "an endpoint's id")?,
            event_type: self.event_type.clone(),
            response_code: parsed("code", &self.code, "a status code such as 503")?,
            error: None,
            subject: self.subject.clone(),
            since: parsed("since", &self.since, TIME)?,
            until: parsed("until", &self.until, TIME)?,
            q: self.q.clone(),
        };
        Ok(LogSearch {
            of_events: self.of_events,
            filter,
        })
    }
}

fn parsed<T: FromStr>(name: &str, text: &Option<String>, expected: &str) -> Result<Option<T>> {
    text.as_deref()
        .map(str::parse)
        .transpose()
        .map_err(|_| Problem::invalid(name, format!("The filter \"{name}\" takes {expected}.")))
}
