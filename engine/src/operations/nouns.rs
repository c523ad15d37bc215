//! A handle for each noun, so that `engine.endpoints().list(..)` says where to look. The module of
//! that noun has its methods.

use std::ops::Deref;

use super::Engine;

macro_rules! nouns {
    ($($noun:ident: $handle:ident,)+) => {$(
        #[derive(Clone, Copy)]
        pub struct $handle<'a>(&'a Engine);

        impl Deref for $handle<'_> {
            type Target = Engine;

            fn deref(&self) -> &Engine {
                self.0
            }
        }

        impl Engine {
            pub fn $noun(&self) -> $handle<'_> {
                $handle(self)
            }
        }
    )+};
}

nouns! {
    applications: Applications,
    audit: AuditLog,
    branding: BrandSettings,
    catalogue: Catalogue,
    deliveries: Deliveries,
    endpoints: Endpoints,
    events: Events,
    exports: Exports,
    feed: Feed,
    keys: Keys,
    monitoring: Monitoring,
    policy: Policies,
    portal: Portal,
    recoveries: Recoveries,
    second_factors: SecondFactors,
    sessions: Sessions,
    sources: Sources,
    stats: Statistics,
    usage: Metering,
    users: Users,
}
