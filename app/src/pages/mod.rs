//! The screens.

mod delivery;
mod endpoint;
mod endpoint_form;
mod endpoints;
mod enter_portal;
mod event;
mod event_docs;
mod event_types;
pub mod explain;
mod find;
mod home;
mod join;
mod log;
mod not_found;
mod overview;
mod send_event;
pub mod settings;
mod sign_in;

pub use delivery::delivery_page;
pub use endpoint::endpoint_page;
pub use endpoint_form::{NewEndpointPage, edit_endpoint_page};
pub use endpoints::EndpointsPage;
pub use enter_portal::{EnterFramePage, EnterPortalPage};
pub use event::event_page;
pub use event_docs::EventDocsPage;
pub use event_types::EventTypesPage;
pub use find::{FindBox, FindPage};
pub use home::HomePage;
pub use join::{JoinPage, invitation_in};
pub use log::{LogPage, LogQuery};
pub use not_found::NotFoundPage;
pub use overview::OverviewPage;
pub use send_event::SendEventPage;
pub use sign_in::{SINGLE_SIGN_ON_PATH, SignInPage, own_screen};
