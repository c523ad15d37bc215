//! What customers see in place of Hookpost's name, colour and logo.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::{Color, Problem, Result, json::present, limits, text};

record! {
    #[derive(Default)]
    pub struct Branding {
        pub name: Option<String>,
        pub color: Option<Color>,
        /// A `data:` URL.
        pub logo: Option<String>,
        pub support_url: Option<String>,
        /// Whether anybody may read `/docs/events`.
        pub public_docs: bool,
    }
}

wire! {
    /// Fields that are left out stay as they are, and null removes one.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"name": "Shopwright", "color": "#0a7d55"}))))]
    pub struct BrandingChange {
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
        pub name: Option<Option<String>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<Color>))]
        pub color: Option<Option<Color>>,
        /// A `data:` URL of a PNG, JPEG or SVG of at most 100 KiB.
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
        pub logo: Option<Option<String>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
        pub support_url: Option<Option<String>>,
        pub public_docs: Option<bool>,
    }
}

/// The branding as a page needs it, with the logo's path in place of its bytes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx_macros::FromRow))]
pub struct Brand {
    pub name: Option<String>,
    pub color: Option<Color>,
    pub logo_path: Option<String>,
    pub support_url: Option<String>,
    pub public_docs: bool,
}

impl From<Branding> for BrandingChange {
    fn from(
        Branding {
            name,
            color,
            logo,
            support_url,
            public_docs,
        }: Branding,
    ) -> Self {
        Self {
            name: Some(name),
            color: Some(color),
            logo: Some(logo),
            support_url: Some(support_url),
            public_docs: Some(public_docs),
        }
    }
}

impl Branding {
    /// Blank text counts as null.
    pub fn changed_by(mut self, change: BrandingChange) -> Result<Self> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        if let Some(name) = change.name {
            self.name = text::optional_line("name", name.as_deref())?;
        }
        if let Some(logo) = change.logo {
            let logo = given(logo).map(|url| Logo::read(&url)).transpose()?;
            self.logo = logo.as_ref().map(Logo::data_url);
        }
        if let Some(url) = change.support_url {
            self.support_url = given(url)
                .map(|url| text::web_link("support_url", &url))
                .transpose()?;
        }
        self.color = change.color.unwrap_or(self.color);
        self.public_docs = change.public_docs.unwrap_or(self.public_docs);
        Ok(self)
    }
}

pub struct Logo {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Logo {
    pub fn read(data_url: &str) -> Result<Self> {
        let advice = "Use a data: URL, such as data:image/png;base64,iVBOR…";
        let parts = data_url.trim().split_once(',');
        let (head, content) = parts.ok_or_else(|| Problem::invalid("logo", advice))?;
        let head = head.to_ascii_lowercase();
        let bytes = match head.strip_prefix("data:") {
            Some(head) if head.ends_with(";base64") => {
                // `base64` breaks its output into lines.
                let content: String = content.split_whitespace().collect();
                BASE64_STANDARD.decode(content).ok()
            }
            Some(_) => Some(percent_encoding::percent_decode_str(content).collect()),
            None => None,
        };
        Self::of(bytes.ok_or_else(|| Problem::invalid("logo", advice))?)
    }

    /// Its type is taken from its bytes, whatever its name or its URL claims.
    pub fn of(bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() > limits::LOGO_BYTES {
            return Err(Problem::invalid("logo", "A logo may be at most 100 KiB."));
        }
        let media_type = match bytes.as_slice() {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            _ if String::from_utf8_lossy(&bytes).contains("<svg") => "image/svg+xml",
            _ => {
                return Err(Problem::invalid(
                    "logo",
                    "This is no PNG, JPEG or SVG image.",
                ));
            }
        };
        Ok(Self { media_type, bytes })
    }

    pub fn data_url(&self) -> String {
        format!(
            "data:{};base64,{}",
            self.media_type,
            BASE64_STANDARD.encode(&self.bytes)
        )
    }
}
