//! Types and rules. Nothing here does I/O.

pub mod access;
#[cfg(test)]
pub mod arbitrary;
pub mod delivery;
pub mod error;
pub mod id;
pub mod jobs;
pub mod json;
pub mod network;
pub mod projects;
pub mod record;
pub mod secrets;
pub mod spelling;
pub mod talk;
pub mod tasks;
pub mod text;
pub mod time;

/// Declares an enum whose variants are stored, sent and typed as `snake_case` words.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* }) => {
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
            strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantNames, strum::VariantArray,
        )]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$meta])*
        pub enum $name { $($body)* }
    };
}
pub(crate) use words;

/// Compact JSON of one of our own types, all of which have text keys and so cannot fail.
pub fn to_json(value: &(impl serde::Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("our types serialise")
}

/// For `skip_serializing_if`, so that a field which says nothing takes no room.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
