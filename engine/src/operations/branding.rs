//! The brand. It is no secret: the pages that show it come before any sign-in.

use hookpost_model::{Brand, Branding, BrandingChange, Logo, Problem, Result};

use super::{Can, can};
use crate::{
    db::{Lock, Row},
    operations::nouns::BrandSettings,
    store::{
        branding,
        branding::{BrandingRow, stored},
        instance::Outdated,
    },
};

/// A page that only holds an `<svg>` somewhere would show as a broken image.
pub fn check_logo(data_url: &str) -> Result<()> {
    let logo = Logo::read(data_url)?;
    let options = roxmltree::ParsingOptions {
        allow_dtd: true,
        nodes_limit: 100_000,
        ..Default::default()
    };
    let text = String::from_utf8_lossy(&logo.bytes);
    let is_svg = || {
        let parsed = roxmltree::Document::parse_with_options(&text, options);
        parsed.is_ok_and(|image| {
            image
                .root_element()
                .has_tag_name(("http://www.w3.org/2000/svg", "svg"))
        })
    };
    if logo.media_type == "image/svg+xml" && !is_svg() {
        let detail = "This is no SVG image that a browser shows. It must be well-formed, and be one <svg> element with its xmlns.";
        return Err(Problem::invalid("logo", detail));
    }
    Ok(())
}

impl BrandSettings<'_> {
    pub async fn get(self, _: &Can<can::Administer>) -> Result<Branding> {
        Ok(stored(self.db.read()).await?)
    }

    pub async fn brand(self) -> Result<Brand> {
        Ok(branding::brand(self.db.read()).await?)
    }

    pub async fn logo(self) -> Result<Logo> {
        let data_url = stored(self.db.read()).await?.logo;
        Logo::read(&data_url.ok_or_else(|| Problem::not_found("logo"))?)
    }

    pub async fn change(
        self,
        can: &Can<can::Administer>,
        fields: BrandingChange,
    ) -> Result<Branding> {
        let mut change = self.begin_change(Lock::Instance).await?;
        let before = stored(change.conn()).await?;
        let after = before.clone().changed_by(fields)?;
        if after == before {
            return Ok(after);
        }
        let without_logo = |branding: &Branding| Branding {
            logo: None,
            ..branding.clone()
        };
        change.compare(&without_logo(&before), &without_logo(&after));
        if after.logo != before.logo {
            after.logo.as_deref().map(check_logo).transpose()?;
            change.note_replaced("logo");
        }
        BrandingRow::upsert([after.clone().into()])
            .run(change.conn())
            .await?;
        // Mail and tests name the brand.
        change.outdate(Outdated::Everything);
        change
            .commit(can.caller(), "branding.changed", "branding", None)
            .await?;
        Ok(after)
    }
}
