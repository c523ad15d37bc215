//! What the console's screens are made from. None of it is part of the API.

use crate::{Limits, Permission, Secret, Standing, Usage, UsageCounts, User};
use serde::{Deserialize, Serialize};

use crate::{
    AlertData, AlertKind, AppId, Application, Attempt, DeactivatedReason, Delivery, Endpoint,
    EndpointHealth, EndpointId, Event, EventId, Page, Recovery, Role, Stats, Timestamp,
};

pub const CARDS_PER_PAGE: i64 = 20;
pub const ROSTER_PAGE: i64 = 50;
pub const DELIVERIES_PER_CARD: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EndpointBoard {
    pub cards: Vec<EndpointCard>,
    pub total: i64,
}

/// An endpoint and how it is doing. The counts stop just past [`crate::limits::COUNTED`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EndpointCard {
    pub endpoint: Endpoint,
    /// Its last deliveries, missed ones aside.
    pub recent: Vec<Delivery>,
    /// What to show as the cause, while failures keep it switched off.
    pub last_failure: Option<Delivery>,
    pub missed: i64,
    /// Missed or abandoned, but not given up. Catching up sends these, and those that wait.
    pub lost: i64,
    /// Counted only while the endpoint is off, or has lost some.
    pub waiting: i64,
    /// How many of its last ten finished deliveries were abandoned.
    pub recent_losses: i64,
    /// At an ordered endpoint: the first few deliveries that hold up a line, or wait for a new template.
    pub stuck: Vec<Delivery>,
    pub recovery: Option<Recovery>,
    pub next_probe_at: Option<Timestamp>,
    /// The nonce that its secrets are sealed with, which changes whenever they do.
    pub secrets_mark: Vec<u8>,
    /// What retention has taken undelivered, until it has taken none for a day.
    pub expired: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx_macros::FromRow))]
pub struct LoggedDelivery {
    #[cfg_attr(feature = "server", sqlx(flatten))]
    pub delivery: Delivery,
    /// Its endpoint's URL today.
    pub url: String,
    pub description: String,
    /// Where it arrived, or else where its last attempt went.
    pub sent_to: Option<String>,
    pub endpoint_active: bool,
    pub endpoint_ordered: bool,
    pub is_in_flight: bool,
    /// The end of its endpoint's last hold after a 429, which may be past.
    pub held_until: Option<Timestamp>,
    pub subject: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EventStory {
    pub event: Event,
    /// One for each of the application's endpoints, those that got the event first.
    pub verdicts: Vec<EndpointVerdict>,
    /// How many endpoints it had a delivery for that have since been deleted.
    pub deleted_endpoints: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EndpointVerdict {
    pub endpoint: EndpointId,
    pub url: String,
    pub description: String,
    /// Where the last attempt went.
    pub sent_to: Option<String>,
    pub active: bool,
    /// The end of the endpoint's last hold after a 429, which may be past.
    pub held_until: Option<Timestamp>,
    pub verdict: RoutingVerdict,
}

/// Why an endpoint did or did not get an event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum RoutingVerdict {
    Routed(Delivery),
    AddedLater,
    NotSubscribed,
    OtherChannel,
    FilteredOut,
    /// Today's subscriptions, channels and filter cannot tell what it wanted then.
    SubscriptionsChanged,
    TestOfAnother,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeliveryStory {
    pub logged: LoggedDelivery,
    /// The latest ones, newest first.
    pub attempts: Vec<Attempt>,
    /// The numbers of those whose body came from a template.
    pub templated: Vec<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub stats: Stats,
    pub backlog: i64,
    /// The first few.
    pub troubled: Vec<TroubledEndpoint>,
    pub troubled_count: i64,
    pub alerts: Vec<RecentAlert>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TroubledEndpoint {
    pub id: EndpointId,
    pub url: String,
    pub application_id: AppId,
    pub application_name: String,
    pub consecutive_failures: i64,
    pub deactivated_reason: Option<DeactivatedReason>,
    pub description: String,
    /// `Active` means that it answers, but is behind or has a stuck line.
    pub health: EndpointHealth,
    /// How many of its last ten finished deliveries were abandoned.
    pub recent_losses: i64,
    pub stuck_lines: i64,
    /// Whether a delivery waits for a new template.
    pub awaits_template: bool,
    /// What retention has taken undelivered, until it has taken none for a day.
    pub expired: i64,
    pub since: Option<Timestamp>,
    /// Both stop at one more than [`crate::limits::COUNTED`].
    pub waiting: i64,
    pub lost: i64,
}

/// Endpoints in trouble, and how many there are of each kind.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TroubleBoard {
    pub page: Page<TroubledEndpoint>,
    pub deactivated: i64,
    pub failing: i64,
    pub behind: i64,
    pub paused: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub hits: Vec<Hit>,
    pub has_more: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hit {
    pub application_id: AppId,
    pub application_name: String,
    pub thing: Thing,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Thing {
    Application(Application),
    Endpoint(Box<Endpoint>),
    Event(Event),
    Delivery(Delivery),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecentAlert {
    pub id: EventId,
    pub kind: AlertKind,
    pub data: AlertData,
}

/// What a link for joining the console offers. The first owner's link names no address.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx_macros::FromRow))]
pub struct Invitation {
    pub email: Option<String>,
    pub role: Role,
    pub expires_at: Timestamp,
}

/// Stored settings that a process cannot read or decrypt. Their deliveries wait.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unreadable {
    pub application: AppId,
    pub application_name: String,
    /// None if it is the application's own.
    pub endpoint: Option<EndpointId>,
    /// Such as "the application's policy".
    pub part: String,
}

/// A user, with what a lower role would end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx_macros::FromRow))]
pub struct Colleague {
    #[cfg_attr(feature = "server", sqlx(flatten))]
    pub user: User,
    /// Theirs that are still open.
    pub invitations: i64,
    /// The portal links that they made, and the visits from those.
    pub visits: i64,
}

impl Colleague {
    /// How many invitations and visits this would end.
    pub fn ended_by(&self, role: Role, sees_payloads: bool) -> (i64, i64) {
        let standing = Standing::User(role);
        let ended = |count, is_kept| if is_kept { 0 } else { count };
        (
            ended(self.invitations, standing.may(Permission::Administer)),
            ended(
                self.visits,
                standing.may(Permission::LinkPortal) && sees_payloads,
            ),
        )
    }
}

text_enum! {
    #[derive(Default)]
    RosterOrder {
        /// Those in trouble first.
        #[default]
        Health = "health",
        Name = "name",
        Volume = "volume",
        Newest = "newest",
    }
}

text_enum! {
    RosterGroup {
        Troubled = "troubled",
        /// Near or at their monthly limit.
        NearLimit = "near_limit",
        Suspended = "suspended",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RosterQuery {
    pub q: Option<String>,
    pub group: Option<RosterGroup>,
    pub order: RosterOrder,
    /// From 1.
    pub page: i64,
}

/// A page of applications, and how each is doing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    pub entries: Vec<RosterEntry>,
    pub total: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RosterEntry {
    pub application: Application,
    pub endpoints: i64,
    pub failing: i64,
    pub switched_off: i64,
    pub deliveries_this_month: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NamedUsage {
    /// None once its application is deleted.
    pub name: Option<String>,
    pub usage: Usage,
}

/// An application's limits, and how much of them it has used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanUse {
    pub suspended: bool,
    pub limits: Limits,
    /// The instance's.
    pub usual_retention: std::time::Duration,
    pub endpoints: i64,
    pub this_month: UsageCounts,
    pub next_month: Timestamp,
}

/// What keeps an application's deliveries back just now.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Restraint {
    Suspended,
    MonthUsedUp { limit: i64, until: Timestamp },
}

/// What a user puts into an authenticator app.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Enrolment {
    /// In base 32, for typing.
    pub secret: Secret,
    /// An `otpauth:` URL.
    pub url: Secret,
}

impl TroubledEndpoint {
    pub fn is_stuck(&self) -> bool {
        self.stuck_lines > 0 || self.awaits_template
    }
}
