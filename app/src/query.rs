//! The URL's query. The router's own map decodes each value twice, which would change a search for `%40`.

use hookpost_model::Secret;
use leptos::prelude::*;
use leptos_router::hooks::use_location;

#[derive(Clone, Default, PartialEq)]
pub struct Query(Vec<(String, String)>);

impl Query {
    /// The query of the screen that is being built. It stops following the URL once that leaves the screen.
    pub fn of_screen() -> Memo<Self> {
        let location = use_location();
        let own_path = location.pathname.get_untracked();
        Memo::new(move |last: Option<&Self>| match last {
            Some(last) if location.pathname.get() != own_path => last.clone(),
            _ => Self(
                form_urlencoded::parse(location.search.read().as_bytes())
                    .into_owned()
                    .collect(),
            ),
        })
    }

    /// One that is blank counts as absent.
    pub fn get(&self, name: &str) -> Option<String> {
        let (_, value) = self.0.iter().find(|(own, _)| own == name)?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: Option<String>) -> Self {
        self.0.retain(|(own, _)| own != name);
        self.0.extend(value.map(|value| (name.into(), value)));
        self
    }

    pub fn after(&self, path: &str) -> String {
        match form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.0)
            .finish()
        {
            none if none.is_empty() => path.into(),
            query => format!("{path}?{query}"),
        }
    }
}

pub fn query_parameter(name: &'static str) -> Memo<Option<String>> {
    let query = Query::of_screen();
    Memo::new(move |_| query.read().get(name))
}

/// The token of a one-time link.
pub fn token_in_path() -> StoredValue<Secret> {
    StoredValue::new(
        leptos_router::hooks::use_params_map()
            .read_untracked()
            .get("token")
            .unwrap_or_default()
            .into(),
    )
}
