//! An endpoint's settings are listed once. This makes the value that holds them, and puts each into
//! the three shapes in which an endpoint travels. Serde's `flatten` cannot do that: it loses raw JSON.

/// Under `kept`, a null in a change counts as left out. Under `cleared` it restores the default.
/// Each setting names the type that it has, the type in which it is given, and its default.
macro_rules! with_settings {
    (
        kept { $($(#[$kept_doc:meta])* $kept:ident: $kept_type:ty [$kept_given:ty] = $kept_default:expr,)+ }
        cleared { $($(#[$cleared_doc:meta])* $cleared:ident: $cleared_type:ty [$($cleared_given:tt)+] = $cleared_default:expr,)+ }
        $(#[$shown_meta:meta])* pub struct Endpoint { $($(#[$state_meta:meta])* pub $state:ident: $state_type:ty,)+ }
        $(#[$new_meta:meta])* pub struct NewEndpoint { $($new:tt)+ }
        $(#[$change_meta:meta])* pub struct EndpointChange { $($change:tt)+ }
    ) => {
        /// What an endpoint's owner can set and read back, but for its URL and the state of its queue.
        #[derive(Debug, Clone, PartialEq)]
        pub struct EndpointSettings {
            $(pub $kept: $kept_type,)+
            $(pub $cleared: $cleared_type,)+
        }

        impl Default for EndpointSettings {
            fn default() -> Self {
                Self { $($kept: $kept_default,)+ $($cleared: $cleared_default,)+ }
            }
        }

        #[cfg(feature = "server")]
        impl EndpointSettings {
            /// Each setting's name, and its value as JSON.
            pub fn texts(&self) -> Vec<(&'static str, String)> {
                let text = |written: serde_json::Result<String>| written.expect("settings hold only what JSON can");
                vec![
                    $((stringify!($kept), text(serde_json::to_string(&self.$kept))),)+
                    $((stringify!($cleared), text(serde_json::to_string(&self.$cleared))),)+
                ]
            }

            /// A name that only a later release knows changes nothing.
            pub fn read(&mut self, name: &str, json: &str) -> serde_json::Result<()> {
                match name {
                    $(stringify!($kept) => self.$kept = serde_json::from_str(json)?,)+
                    $(stringify!($cleared) => self.$cleared = serde_json::from_str(json)?,)+
                    _ => {}
                }
                Ok(())
            }
        }

        /// All that is shown of an endpoint beside its settings.
        pub struct EndpointState {
            $(pub $state: $state_type,)+
        }

        impl Endpoint {
            pub fn of(state: EndpointState, settings: EndpointSettings) -> Self {
                Self { $($state: state.$state,)+ $($kept: settings.$kept,)+ $($cleared: settings.$cleared,)+ }
            }
        }

        impl NewEndpoint {
            fn settings_as_a_change(&mut self) -> EndpointChange {
                EndpointChange { $($kept: self.$kept.take(),)+ $($cleared: self.$cleared.take().map(Some),)+ ..EndpointChange::default() }
            }
        }

        impl EndpointChange {
            pub fn names_setting(&self, name: &str) -> bool {
                $((name == stringify!($kept) && self.$kept.is_some()))||+ || $((name == stringify!($cleared) && self.$cleared.is_some()))||+
            }
        }

        wire! {
            $(#[$shown_meta])*
            pub struct Endpoint {
                $($(#[$state_meta])* pub $state: $state_type,)+
                $($(#[$kept_doc])* pub $kept: $kept_type,)+
                $($(#[$cleared_doc])* pub $cleared: $cleared_type,)+
            }

            $(#[$new_meta])*
            pub struct NewEndpoint {
                $($new)+
                $($(#[$kept_doc])* pub $kept: Option<$kept_given>,)+
                $($(#[$cleared_doc])* pub $cleared: Option<$($cleared_given)+>,)+
            }

            $(#[$change_meta])*
            pub struct EndpointChange {
                $($change)+
                $($(#[$kept_doc])* pub $kept: Option<$kept_given>,)+
                $(
                    $(#[$cleared_doc])*
                    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
                    #[cfg_attr(feature = "server", schema(value_type = Option<$($cleared_given)+>))]
                    pub $cleared: Option<Option<$($cleared_given)+>>,
                )+
            }
        }
    };
}
