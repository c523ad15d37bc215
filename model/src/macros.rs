/// Lets a type be read from a column of type `$stored`, in either database.
macro_rules! column {
    ($name:ty, $stored:ty, $convert:expr) => {
        #[cfg(feature = "server")]
        impl<DB: sqlx::Database> sqlx::Type<DB> for $name
        where
            $stored: sqlx::Type<DB>,
        {
            fn type_info() -> DB::TypeInfo {
                <$stored as sqlx::Type<DB>>::type_info()
            }

            fn compatible(found: &DB::TypeInfo) -> bool {
                <$stored as sqlx::Type<DB>>::compatible(found)
            }
        }

        #[cfg(feature = "server")]
        impl<'r, DB: sqlx::Database> sqlx::Decode<'r, DB> for $name
        where
            $stored: sqlx::Decode<'r, DB>,
        {
            fn decode(value: DB::ValueRef<'r>) -> Result<Self, sqlx::error::BoxDynError> {
                let convert: fn($stored) -> Result<Self, sqlx::error::BoxDynError> = $convert;
                convert(<$stored as sqlx::Decode<DB>>::decode(value)?)
            }
        }
    };
}

/// Makes a type travel as the string of its `Display` and `FromStr`. `$describe` refines its OpenAPI schema.
macro_rules! travels_as_text {
    ($name:ty, $describe:expr) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }

        #[cfg(feature = "server")]
        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                use utoipa::openapi::{ObjectBuilder, Type};
                let describe: fn(ObjectBuilder) -> ObjectBuilder = $describe;
                describe(ObjectBuilder::new().schema_type(Type::String)).into()
            }
        }

        #[cfg(feature = "server")]
        impl utoipa::ToSchema for $name {}
    };
}

/// An enumeration with one spelling on the wire and in the store. Reading forgives letter case and stray spaces.
macro_rules! text_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
        #[strum(const_into_str)]
        pub enum $name {
            $($(#[$variant_doc])* #[strum(serialize = $text)] $variant,)+
        }

        // These spare each user an import of strum's traits.
        impl $name {
            pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

            pub const fn as_str(self) -> &'static str {
                self.into_str()
            }
        }

        // strum's own would neither trim nor list the choices.
        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|known| known.as_str().eq_ignore_ascii_case(text.trim()));
                found.copied().ok_or_else(|| format!("use one of: {}", [$($text),+].join(", ")))
            }
        }

        travels_as_text!($name, |schema| schema.enum_values(Some([$($text),+])));
        column!($name, String, |text| Ok(text.parse()?));
    };
}

/// Structs that the API sends or takes, and describes in its OpenAPI document.
macro_rules! wire {
    ($($item:item)+) => {$(
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
        $item
    )+};
}

/// Wire structs that are read straight from a row.
macro_rules! record {
    ($($item:item)+) => {
        wire! {$(
            #[cfg_attr(feature = "server", derive(sqlx_macros::FromRow))]
            $item
        )+}
    };
}

/// Structs that are read from a query string.
macro_rules! parameters {
    ($($item:item)+) => {$(
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "server", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
        #[serde(deny_unknown_fields)]
        $item
    )+};
}
