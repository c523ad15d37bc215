use std::borrow::Cow;

use bytes::Bytes;
use hookpost_model::{
    AppId, AttemptError, AuditId, DeactivatedReason, DeliveryId, DeliveryStatus, EndpointHealth,
    EndpointId, EventId, KeyId, KeyScope, Names, Number, Role, Theme, Timestamp, Trigger, UserId,
};

/// A bound value. Even a null has a type, which PostgreSQL needs.
#[derive(Clone)]
pub(crate) enum Value {
    Integer(Option<i64>),
    Real(Option<f64>),
    Boolean(Option<bool>),
    Text(Option<Cow<'static, str>>),
    Bytes(Option<Bytes>),
}

macro_rules! bind_as {
    ($variant:ident: $($type:ty),+ => |$value:ident| $convert:expr) => {$(
        impl From<$type> for Value {
            fn from($value: $type) -> Self {
                Self::$variant(Some($convert))
            }
        }

        impl From<Option<$type>> for Value {
            fn from(value: Option<$type>) -> Self {
                value.map_or(Self::$variant(None), Self::from)
            }
        }
    )+};
}

bind_as!(Integer: i64 => |number| number);
bind_as!(Integer: AppId, AuditId, DeliveryId, EndpointId, EventId, KeyId, UserId => |id| id.0);
bind_as!(Integer: Timestamp => |time| time.millis());
bind_as!(Real: Number => |number| number.0);
bind_as!(Boolean: bool => |flag| flag);
bind_as!(Text: String => |text| text.into());
bind_as!(Text: &str, &String => |text| text.to_owned().into());
bind_as!(Text: AttemptError, DeactivatedReason, DeliveryStatus, EndpointHealth, KeyScope, Role, Theme, Trigger => |name| name.as_str().into());
bind_as!(Text: &Names => |value| json(value).into());
bind_as!(Bytes: Bytes => |bytes| bytes);
bind_as!(Bytes: Vec<u8> => |bytes| bytes.into());

/// The JSON text of one of our own types.
pub(crate) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("our types hold only what JSON can")
}
