//! How a customer's pages look. It holds for a whole document, and is the default on the staff's.

use hookpost_model::{Brand, PortalOptions};
use serde::{Deserialize, Serialize};

use crate::prelude::*;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Look {
    pub brand: Brand,
    pub options: PortalOptions,
}

impl Look {
    /// The server finds it before it renders, and the browser reads it from the page.
    pub fn provide() -> Self {
        let look = SharedValue::new(Self::of_request).into_inner();
        provide_context(look.clone());
        look
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub(crate) fn of_request() -> Self {
        #[cfg(feature = "ssr")]
        if let Some(Some(look)) =
            with_context(|parts: &http::request::Parts| parts.extensions.get().cloned())
        {
            return look;
        }
        Self::default()
    }

    pub fn is_branded(&self) -> bool {
        self.brand.name.is_some() || self.brand.logo_path.is_some() || self.brand.color.is_some()
    }

    pub fn name(&self) -> &str {
        let unnamed = if self.is_branded() {
            "Webhooks"
        } else {
            "Hookpost"
        };
        self.brand.name.as_deref().unwrap_or(unnamed)
    }

    pub fn logo_path(&self) -> Option<&str> {
        self.brand
            .logo_path
            .as_deref()
            .or((!self.is_branded()).then_some("/favicon.svg"))
    }

    /// The URL and the label of the link back to the product.
    pub fn way_back(&self) -> Option<(String, String)> {
        let label = self
            .brand
            .name
            .as_ref()
            .map_or("Go back".into(), |name| format!("Back to {name}"));
        Some((self.options.return_url.clone()?, label))
    }
}
