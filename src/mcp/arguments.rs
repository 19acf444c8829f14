//! Arguments as models really send them. One declaration gives both the published schema, which is
//! flat and strict, and the reading, which is generous but ignores nothing that a model meant.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::domain::{
    error::{Error, Result, error, refuse},
    jobs::run::is_plain_word,
    json, spelling,
};

/// Arguments that a client adds to any tool's call: Gemini CLI's, n8n's, Cursor's, Cline's, and a misplaced `_meta`.
const ADDED_BY_CLIENTS: [&str; 5] = ["wait_for_previous", N8N_CALL_ID, "random_string", "task_progress", "_meta"];
const N8N_CALL_ID: &str = "toolCallId";
/// n8n's chat trigger adds these too. In any other client's call they are a model's mistake.
const ADDED_BY_N8N: [&str; 4] = ["sessionId", "chatInput", "action", "tool"];

#[derive(Debug, Clone, Copy)]
pub enum Type {
    /// Prose. A list is joined by line ends.
    Text,
    /// An id, name or cursor.
    Word,
    Words,
    /// A list of objects with these fields. The first names each in a refusal.
    Records(&'static [Param]),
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
    zero_is_blank: bool,
}

pub const fn required(name: &'static str, kind: Type, about: &'static str) -> Param {
    Param { name, kind, required: true, about, alias: None, zero_is_blank: false }
}

pub const fn optional(name: &'static str, kind: Type, about: &'static str) -> Param {
    let zero_is_blank = matches!(kind, Type::Amount { least: 1.., .. });
    Param { name, kind, required: false, about, alias: None, zero_is_blank }
}

impl Param {
    pub const fn or(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    /// For an id or a position that starts at 1, where 0 can only be a model's filler.
    pub const fn never_zero(self) -> Self {
        Self { zero_is_blank: true, ..self }
    }

    fn is_spelled(&self, key: &str) -> bool {
        let key = spelling::fold(key);
        spelling::fold(self.name) == key || self.alias.is_some_and(|alias| spelling::fold(alias) == key)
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
            Type::Records(fields) => json!({ "type": "array", "items": schema(fields) }),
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

    /// Whether the value stands for "not given". Some models fill in every argument.
    fn is_blank(&self, value: &Value) -> bool {
        let is_prose = matches!(self.kind, Type::Text);
        let is_zero = || self.zero_is_blank && number(value) == Some(0.0);
        match value {
            Value::Null => true,
            Value::Bool(_) => false,
            Value::Number(_) => is_zero(),
            Value::String(text) if self.required || is_prose => text.trim().is_empty(),
            Value::String(text) => text.trim().is_empty() || spells_null(text) || is_zero(),
            Value::Array(items) => items.is_empty() && !matches!(self.kind, Type::Words | Type::Records(_)),
            Value::Object(fields) => fields.is_empty() && !is_prose,
        }
    }

    fn read(&self, value: Value) -> Result<Value> {
        let name = self.name;
        let expected = |what: &str| error!(InvalidArgument, "`{name}` must be {what}.");
        let whole = |least: u64| {
            number(&value)
                .filter(|number| *number >= least as f64 && number.fract() == 0.0)
                .ok_or_else(|| expected(&format!("a whole number, {least} or more")))
        };
        Ok(match self.kind {
            Type::Text => text(value).into(),
            Type::Word => word(&value).ok_or_else(|| expected("one string"))?.into(),
            Type::Words => words(value).ok_or_else(|| expected("an array of strings"))?.into(),
            Type::Records(fields) => records(name, fields, value)?.into(),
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
        })
    }

    /// What holds when it is not given.
    fn default(&self) -> Result<Option<Value>> {
        let name = self.name;
        if let Type::Amount { default, .. } | Type::Seconds { default, .. } = self.kind {
            return Ok(Some(default.into()));
        }
        if !self.required {
            return Ok(None);
        }
        if let Type::Choice(choices) = self.kind {
            refuse!(InvalidArgument, "`{name}` is required. Valid: {}.", choices.join(", "));
        }
        refuse!(InvalidArgument, "`{name}` is required, and was missing or empty. {}", self.about)
    }
}

/// Says whether the text is null as JSON, JavaScript or Python prints it. A lower-case `none` may be a name, or a wish
/// that deserves an answer.
pub fn spells_null(text: &str) -> bool {
    matches!(text.trim(), "null" | "NULL" | "Null" | "undefined" | "None")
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
        Value::String(text) => json::parse_nested(&text).unwrap_or_else(|| vec![text.into()]),
        single => vec![single],
    };
    let words: Option<Vec<String>> = items.iter().filter(|item| !item.is_null()).map(word).collect();
    Some(words?.into_iter().filter(|word| !word.is_empty()).collect())
}

fn records(name: &str, fields: &[Param], value: Value) -> Result<Vec<Value>> {
    let unquoted = |value: Value| value.as_str().and_then(json::parse_nested).unwrap_or(value);
    let items = match unquoted(value) {
        Value::Array(items) => items,
        single => vec![single],
    };
    let mut records = Vec::new();
    for (at, item) in items.into_iter().filter(|item| !item.is_null()).enumerate() {
        let Value::Object(given) = unquoted(item) else {
            refuse!(InvalidArgument, "`{name}` must be an array of objects, and item {} is not one.", at + 1);
        };
        let label = fields.first().and_then(|first| given.iter().find(|(key, _)| first.is_spelled(key)));
        let label = label.and_then(|(_, label)| word(label)).filter(|label| is_plain_word(label) && label.len() <= 24);
        let label = label.map(|label| format!(" ({label})")).unwrap_or_default();
        let in_item = |refusal: Error| Error {
            message: format!("`{name}` item {}{label}: {}", at + 1, refusal.message),
            ..refusal
        };
        records.push(Arguments::read(fields, given).map_err(in_item)?.0.into());
    }
    Ok(records)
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
        let is_from_n8n = given.contains_key(N8N_CALL_ID);
        for (key, value) in given {
            let Some(param) = params.iter().find(|param| param.is_spelled(&key)) else {
                let key = key.as_str();
                if ADDED_BY_CLIENTS.contains(&key) || (is_from_n8n && ADDED_BY_N8N.contains(&key)) {
                    continue;
                }
                let name = spelling::choose("argument", key, params.iter().map(|param| param.name))?;
                refuse!(InvalidArgument, "unknown argument. It is spelled {name}.");
            };
            if param.is_blank(&value) {
                continue;
            }
            let name = param.name;
            let value = param.read(value)?;
            if arguments.insert(name.into(), value.clone()).is_some_and(|earlier| earlier != value) {
                refuse!(
                    InvalidArgument,
                    "`{name}` was given twice, under two spellings and with two values. Send it once."
                );
            }
        }
        for param in params {
            if !arguments.contains_key(param.name)
                && let Some(default) = param.default()?
            {
                arguments.insert(param.name.into(), default);
            }
        }
        Ok(Self(arguments))
    }

    /// All of them, as a request of the room's.
    pub fn into<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_value(self.0.into())
            .map_err(|cause| error!(Internal, "a tool's arguments do not fit its request: {cause}"))
    }

    pub fn is_set(&self, flag: &str) -> bool {
        self.0.get(flag) == Some(&Value::Bool(true))
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        T::deserialize(self.0.get(name).unwrap_or(&Value::Null))
            .map_err(|cause| error!(Internal, "`{name}` does not fit its use: {cause}"))
    }
}
