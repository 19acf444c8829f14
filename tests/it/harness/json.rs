//! Short ways to read and check replies.

use serde_json::Value;

pub trait Json {
    /// The string under `key`.
    fn text(&self, key: &str) -> &str;
    /// The `id`, as the command line takes it.
    fn id(&self) -> String;
    /// The elements of this array.
    fn items(&self) -> &[Value];
    /// The value under `key` in each element of this array.
    fn each(&self, key: &str) -> Vec<Value>;
    /// The last element of this array whose `key` is `value`.
    fn find(&self, key: &str, value: &str) -> &Value;
    /// Asserts that these fields have these values, whatever else there is.
    fn assert_has(&self, fields: Value);
    /// Asserts that each of the space-separated `keys` is present, even if null.
    fn assert_keys(&self, keys: &str);
}

impl Json for Value {
    #[track_caller]
    fn text(&self, key: &str) -> &str {
        let Some(text) = self[key].as_str() else { panic!("no text under {key} in {self}") };
        text
    }

    #[track_caller]
    fn id(&self) -> String {
        self["id"].as_i64().map_or_else(|| self.text("id").to_owned(), |id| id.to_string())
    }

    #[track_caller]
    fn items(&self) -> &[Value] {
        let Some(items) = self.as_array() else { panic!("not an array: {self}") };
        items
    }

    #[track_caller]
    fn each(&self, key: &str) -> Vec<Value> {
        self.items().iter().map(|item| item[key].clone()).collect()
    }

    #[track_caller]
    fn find(&self, key: &str, value: &str) -> &Value {
        let found = self.items().iter().rfind(|item| item[key] == value);
        let Some(found) = found else { panic!("nothing with {key} = {value} in {self}") };
        found
    }

    #[track_caller]
    fn assert_has(&self, fields: Value) {
        for (key, expected) in fields.as_object().unwrap() {
            assert_eq!(&self[key], expected, "{key} in {self}");
        }
    }

    #[track_caller]
    fn assert_keys(&self, keys: &str) {
        for key in keys.split_whitespace() {
            assert!(self.get(key).is_some(), "no {key} in {self}");
        }
    }
}
