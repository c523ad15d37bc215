//! The lists that can be saved as CSV. A browser follows a plain link to one, so it is no server function.

use hookpost_model::{AuditFilter, UsageFilter};

use super::{LogSearch, prelude::*};
use crate::query::Query;

pub const DOWNLOAD_PATH: &str = "/console/download";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Download {
    Log(LogSearch),
    Usage(UsageFilter),
    Audit(AuditFilter),
}

impl Download {
    pub fn href(&self, scope: Scope) -> String {
        Query::default()
            .with("what", serde_json::to_string(&(scope, self)).ok())
            .after(DOWNLOAD_PATH)
    }
}
