//! The screens.

mod delivery;
mod doors;
mod endpoint;
mod endpoint_form;
mod endpoints;
mod event;
mod event_types;
pub mod explain;
mod log;
mod overview;
mod send_event;
pub mod settings;

pub use delivery::delivery_page;
pub use doors::{EnterPortalPage, JoinPage, NotFoundPage, SignInPage};
pub use endpoint::endpoint_page;
pub use endpoint_form::{NewEndpointPage, edit_endpoint_page};
pub use endpoints::EndpointsPage;
pub use event::event_page;
pub use event_types::EventTypesPage;
pub use log::{LogPage, LogQuery};
pub use overview::OverviewPage;
pub use send_event::SendEventPage;
