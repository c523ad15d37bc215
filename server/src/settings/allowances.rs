use anyhow::Result;
use clap::Args;
use hookpost_engine::Rules;

use super::{flag, networks, read};

#[derive(Args)]
pub struct AllowanceSettings {
    /// Private networks that trusted applications' endpoints may reach
    #[arg(long, env = "HOOKPOST_ALLOW_NETWORKS", value_name = "CIDRS")]
    allow_networks: Option<String>,
    /// Let trusted applications' endpoints use plain http
    #[arg(long, env = "HOOKPOST_ALLOW_HTTP", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    allow_http: Option<String>,
}

impl AllowanceSettings {
    pub fn rules(&self) -> Result<Rules> {
        Ok(Rules {
            networks: read("ALLOW_NETWORKS", self.allow_networks.as_deref(), networks)?
                .unwrap_or_default(),
            http: read("ALLOW_HTTP", self.allow_http.as_deref(), flag)?.unwrap_or(false),
        })
    }
}
