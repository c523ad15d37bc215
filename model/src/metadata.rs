use std::collections::BTreeMap;

use crate::{Problem, Result, limits};

wire! {
    /// Your own notes: an object of strings, of at most 4 KiB. A change replaces it whole.
    #[derive(Default)]
    pub struct Metadata(pub BTreeMap<String, String>);
}

impl Metadata {
    pub fn checked(self) -> Result<Self> {
        let bytes = serde_json::to_vec(&self).map_or(usize::MAX, |json| json.len());
        if bytes > limits::METADATA_BYTES {
            return Err(Problem::invalid(
                "metadata",
                "Metadata may be at most 4 KiB as JSON.",
            ));
        }
        Ok(self)
    }
}
