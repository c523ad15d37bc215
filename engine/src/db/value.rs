use hookpost_model::{AppIds, Period};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use std::borrow::Cow;

use bytes::Bytes;
use hookpost_model::{
    AppId, AttemptError, AuditId, Code, DeactivatedReason, DeliveryId, DeliveryStatus,
    EndpointHealth, EndpointId, EventId, KeyId, KeyScope, Names, Number, Role, SourceId, Theme,
    Timestamp, Trigger, UserId,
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
bind_as!(Integer: AppId, AuditId, DeliveryId, EndpointId, EventId, KeyId, SourceId, UserId => |id| id.0);
bind_as!(Integer: Timestamp => |time| time.millis());
bind_as!(Real: Number => |number| number.0);
bind_as!(Boolean: bool => |flag| flag);
bind_as!(Text: String => |text| text.into());
bind_as!(Text: &str, &String => |text| text.to_owned().into());
bind_as!(Text: AttemptError, DeactivatedReason, DeliveryStatus, EndpointHealth, Code, KeyScope, Period, Role, Theme, Trigger => |name| name.as_str().into());
bind_as!(Text: &Names, &AppIds => |value| json(value).into());
bind_as!(Bytes: Bytes => |bytes| bytes);
bind_as!(Bytes: Vec<u8> => |bytes| bytes.into());

/// The JSON text of one of our own types.
pub(crate) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("our types hold only what JSON can")
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Integer(Some(number)) => ValueRef::Integer(*number),
            Self::Real(Some(number)) => ValueRef::Real(*number),
            Self::Boolean(Some(flag)) => ValueRef::Integer((*flag).into()),
            Self::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(Some(bytes)) => ValueRef::Blob(bytes),
            _ => ValueRef::Null,
        }))
    }
}

/// A column's type, as the dispatcher's own connection to SQLite reads it.
pub(crate) trait Cell: Sized {
    fn read(cell: ValueRef<'_>) -> FromSqlResult<Self>;
}

impl<T: Cell> Cell for Option<T> {
    fn read(cell: ValueRef<'_>) -> FromSqlResult<Self> {
        (cell != ValueRef::Null).then(|| T::read(cell)).transpose()
    }
}

macro_rules! read_as {
    ($($type:ty),+ => |$cell:ident| $read:expr) => {$(
        impl Cell for $type {
            fn read($cell: ValueRef<'_>) -> FromSqlResult<Self> {
                $read
            }
        }
    )+};
}

read_as!(i64, bool, String, Vec<u8> => |cell| Self::column_result(cell));
read_as!(AppId, DeliveryId, EndpointId, EventId, KeyId, SourceId, UserId => |cell| cell.as_i64().map(Self));
read_as!(Timestamp => |cell| cell.as_i64().map(Self::from_millis));
read_as!(Number => |cell| f64::column_result(cell).map(Self));
read_as!(Bytes => |cell| cell.as_blob().map(Self::copy_from_slice));
read_as!(AttemptError, DeactivatedReason, DeliveryStatus, Code, KeyScope, Role, Theme, Trigger
    => |cell| cell.as_str()?.parse().map_err(|_| FromSqlError::InvalidType));
