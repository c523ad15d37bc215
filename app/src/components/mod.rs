//! What screens are made of. Each is written once.

mod app_link;
mod banner;
mod button;
mod chart;
mod deliveries;
mod dialog;
mod endpoint;
mod form;
mod inputs;
mod list;
mod page;
mod readiness;
mod reveal;
mod states;
mod status;
mod switcher;
mod text;
mod unlisted;

pub use app_link::*;
pub use banner::*;
pub use button::*;
pub use chart::*;
pub use deliveries::*;
pub use dialog::*;
pub use endpoint::*;
pub use form::*;
pub use inputs::*;
pub use list::*;
pub use page::*;
pub use readiness::*;
pub use reveal::*;
pub use states::*;
pub use status::*;
pub use switcher::*;
pub use text::*;
pub use unlisted::*;
