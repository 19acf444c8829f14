//! Arguments as models really send them. One declaration gives both the published schema, which is
//! flat and strict, and the reading, which is generous but never ignores anything.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::domain::{
    error::{Result, error, refuse},
    spelling,
};

#[derive(Debug, Clone, Copy)]
pub enum Type {
    /// Prose. A list is joined by line ends.
    Text,
    /// An id, name or cursor.
    Word,
    Words,
    Choice(&'static [&'static str]),
    Flag,
    /// An id or position.
    Number,
    /// How many. More than `most` is clamped.
    Amount {
        least: u64,
        default: u64,
        most: u64,
    },
    /// How long. A fraction is rounded up, and more than `most` is clamped.
    Seconds {
        default: u64,
        most: u64,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Param {
    pub name: &'static str,
    pub kind: Type,
    pub required: bool,
    about: &'static str,
    alias: Option<&'static str>,
}

pub const fn required(name: &'static str, kind: Type, about: &'static str) -> Param {
    Param { name, kind, required: true, about, alias: None }
}

pub const fn optional(name: &'static str, kind: Type, about: &'static str) -> Param {
    Param { name, kind, required: false, about, alias: None }
}

impl Param {
    pub const fn or(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    /// Some clients drop `default` and `maximum` from schemas, so the description states them.
    pub fn description(&self) -> String {
        match self.kind {
            Type::Amount { default, most, .. } | Type::Seconds { default, most } => {
                format!("{} Default {default}, at most {most}.", self.about).trim().into()
            }
            _ => self.about.into(),
        }
    }

    pub fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Type::Text | Type::Word => json!({ "type": "string" }),
            Type::Words => json!({ "type": "array", "items": { "type": "string" } }),
            Type::Choice(choices) => json!({ "type": "string", "enum": choices }),
            Type::Flag => json!({ "type": "boolean" }),
            Type::Number | Type::Amount { .. } | Type::Seconds { .. } => json!({ "type": "integer" }),
        };
        let description = self.description();
        if !description.is_empty() {
            schema["description"] = description.into();
        }
        schema
    }

    /// `None` when the value stands for "not given".
    fn read(&self, value: Value) -> Result<Option<Value>> {
        let name = self.name;
        let is_blank = match (&value, self.kind) {
            (Value::Null, _) => true,
            (Value::String(text), _) => text.trim().is_empty(),
            (Value::Array(_), Type::Words) => false,
            (Value::Array(items), _) => items.is_empty(),
            _ => false,
        };
        if is_blank {
            return Ok(None);
        }
        let expected = |what: &str| error!(InvalidArgument, "`{name}` must be {what}.");
        let whole = |least: u64| {
            number(&value)
                .filter(|number| *number >= least as f64 && number.fract() == 0.0)
                .ok_or_else(|| expected(&format!("a whole number, {least} or more")))
        };
        Ok(Some(match self.kind {
            Type::Text => text(value).into(),
            Type::Word => word(&value).ok_or_else(|| expected("one string"))?.into(),
            Type::Words => words(value).ok_or_else(|| expected("an array of strings"))?.into(),
            Type::Choice(choices) => {
                spelling::choose(name, &word(&value).unwrap_or_default(), choices.iter().copied())?.into()
            }
            Type::Flag => match word(&value).unwrap_or_default().to_ascii_lowercase().as_str() {
                "true" | "yes" | "1" | "1.0" => true.into(),
                "false" | "no" | "0" | "0.0" => false.into(),
                _ => return Err(expected("true or false")),
            },
            Type::Number => (whole(0)? as i64).into(),
            Type::Amount { least, most, .. } => (whole(least)? as u64).min(most).into(),
            Type::Seconds { most, .. } => {
                let seconds = number(&value)
                    .filter(|number| *number >= 0.0)
                    .ok_or_else(|| expected(&format!("a number from 0 to {most}")))?;
                (seconds.ceil() as u64).min(most).into()
            }
        }))
    }
}

fn text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Array(items) => {
            items.into_iter().filter(|item| !item.is_null()).map(text).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}

fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").into()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Array(items) if items.len() == 1 => word(&items[0]),
        _ => None,
    }
}

fn words(value: Value) -> Option<Vec<String>> {
    let items = match value {
        Value::Array(items) => items,
        Value::String(text) => serde_json::from_str(&text).unwrap_or_else(|_| vec![text.into()]),
        single => vec![single],
    };
    let words: Option<Vec<String>> = items.iter().filter(|item| !item.is_null()).map(word).collect();
    Some(words?.into_iter().filter(|word| !word.is_empty()).collect())
}

fn number(value: &Value) -> Option<f64> {
    word(value)?.parse().ok().filter(|number: &f64| number.is_finite())
}

pub fn schema(params: &[Param]) -> Map<String, Value> {
    let properties: Map<_, _> = params.iter().map(|param| (param.name.into(), param.schema())).collect();
    let required: Vec<_> = params.iter().filter(|param| param.required).map(|param| param.name).collect();
    let mut schema = Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    schema
}

/// Arguments under their proper names, with their proper types.
pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn read(params: &[Param], given: Map<String, Value>) -> Result<Self> {
        let mut arguments = Map::new();
        for (key, value) in given {
            let by_alias = params
                .iter()
                .find(|param| param.alias.is_some_and(|alias| spelling::fold(alias) == spelling::fold(&key)));
            let name = by_alias.map_or_else(
                || spelling::choose("argument", &key, params.iter().map(|param| param.name)),
                |param| Ok(param.name),
            )?;
            let Some(value) =
                params.iter().find(|param| param.name == name).map_or(Ok(None), |param| param.read(value))?
            else {
                continue;
            };
            if arguments.insert(name.into(), value.clone()).is_some_and(|earlier| earlier != value) {
                refuse!(
                    InvalidArgument,
                    "`{name}` was given twice, under two spellings and with two values. Send it once."
                );
            }
        }
        for param in params {
            match param.kind {
                _ if arguments.contains_key(param.name) => {}
                Type::Amount { default, .. } | Type::Seconds { default, .. } => {
                    drop(arguments.insert(param.name.into(), default.into()))
                }
                Type::Choice(choices) if param.required => {
                    refuse!(InvalidArgument, "`{}` is required. Valid: {}.", param.name, choices.join(", "))
                }
                _ if param.required => {
                    refuse!(InvalidArgument, "`{}` is required, and was missing or empty. {}", param.name, param.about)
                }
                _ => {}
            }
        }
        Ok(Self(arguments))
    }

    /// All of them, as a request of the room's.
    pub fn into<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_value(self.0.into())
            .map_err(|cause| error!(Internal, "a tool's arguments do not fit its request: {cause}"))
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        T::deserialize(self.0.get(name).unwrap_or(&Value::Null))
            .map_err(|cause| error!(Internal, "`{name}` does not fit its use: {cause}"))
    }
}
