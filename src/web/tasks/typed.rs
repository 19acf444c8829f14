//! What the owner typed into one of a task's forms, as opposed to what the form merely showed.

use serde::Deserialize;
use strum::{Display, VariantArray};

use crate::{
    domain::{access::token::sha256, tasks::Priority, text},
    room::{DecisionArgs, TaskView},
    web::page::filled,
};

/// A field that a form shows filled in. The form carries a digest of each, so that one which comes back the same is
/// left as the room has it, whatever has happened to it meanwhile.
#[derive(Clone, Copy, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Editable {
    Title,
    Instructions,
    AssignedTo,
    ReviewBy,
    Priority,
}

impl Editable {
    /// A browser changes line ends, so they do not count.
    fn digest(self, value: &str) -> String {
        format!("{:.32}", sha256(&format!("{self} {}", value.replace("\r\n", "\n").replace('\r', "\n"))))
    }

    pub fn digest_in(self, task: &TaskView) -> String {
        match self {
            Self::Title => self.digest(&text::one_line(&task.title)),
            Self::Instructions => self.digest(&task.instructions),
            Self::AssignedTo => self.digest(&task.assigned_to),
            Self::ReviewBy => self.digest(reviewer(task)),
            Self::Priority => self.digest(&task.priority.to_string()),
        }
    }
}

fn reviewer(task: &TaskView) -> &str {
    task.review_by.as_deref().unwrap_or("none")
}

/// Any of a task's forms. After a refusal it is shown again, with what was typed laid over the task as it stands.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Typed {
    pub action: String,
    pub version: i64,
    pub next: String,
    note: String,
    /// The digests of the [`Editable`] fields.
    shown: Vec<String>,
    title: Option<String>,
    instructions: Option<String>,
    assigned_to: Option<String>,
    review_by: Option<String>,
    priority: Option<Priority>,
    /// The dependencies that were shown, and last a blank for the one that may be added.
    instead_of: Vec<String>,
    /// What is chosen in place of each. A blank drops it.
    after: Vec<String>,
    /// The task whose form this was.
    #[serde(skip)]
    task_id: String,
}

/// What a form shows in its fields.
pub struct Values<'a> {
    pub is_refused: bool,
    pub note: &'a str,
    pub assigned_to: &'a str,
    pub title: &'a str,
    pub instructions: &'a str,
    pub priority: Priority,
    pub review_by: &'a str,
    /// For each dependency what is chosen in its place, and last what is added.
    pub after: Vec<&'a str>,
}

impl Typed {
    /// Without the fields that were not touched.
    pub fn into_changes_to(self, task: &TaskView) -> Self {
        let is_touched = |field: Editable, value: &str| !self.shown.contains(&field.digest(value));
        Self {
            title: self.title.filter(|title| is_touched(Editable::Title, title)),
            instructions: self.instructions.filter(|text| is_touched(Editable::Instructions, text)),
            assigned_to: self.assigned_to.filter(|name| is_touched(Editable::AssignedTo, name)),
            review_by: self.review_by.filter(|name| is_touched(Editable::ReviewBy, name)),
            priority: self.priority.filter(|priority| is_touched(Editable::Priority, &priority.to_string())),
            task_id: task.id.to_string(),
            ..self
        }
    }

    fn in_place_of(&self, dependency: &str) -> Option<&str> {
        let position = self.instead_of.iter().position(|shown| shown == dependency)?;
        self.after.get(position).map(String::as_str)
    }

    /// As the task stands, but for what was typed into that form of it.
    pub fn values<'a>(&'a self, task: &'a TaskView, is_edit: bool) -> Values<'a> {
        let is_refused = self.task_id == *task.id && is_edit == (self.action == "edit");
        let typed = is_refused.then_some(self);
        let field = |read: fn(&Self) -> Option<&str>| typed.and_then(read);
        let dependencies = task.after.iter().map(|link| &*link.id).chain([""]);
        Values {
            is_refused,
            note: field(|typed| Some(&typed.note)).unwrap_or_default(),
            assigned_to: field(|typed| typed.assigned_to.as_deref()).unwrap_or(&task.assigned_to),
            title: field(|typed| typed.title.as_deref()).unwrap_or(&task.title),
            instructions: field(|typed| typed.instructions.as_deref()).unwrap_or(&task.instructions),
            priority: typed.and_then(|typed| typed.priority).unwrap_or(task.priority),
            review_by: field(|typed| typed.review_by.as_deref()).unwrap_or(reviewer(task)),
            after: dependencies.map(|id| typed.and_then(|typed| typed.in_place_of(id)).unwrap_or(id)).collect(),
        }
    }

    /// What was typed, for a task that has ended meanwhile and so has no form to hold it.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.title.iter().chain(&self.instructions).chain([&self.note]).filter(|text| !text.is_empty())
    }

    pub fn note_alone(&self) -> DecisionArgs {
        DecisionArgs {
            task_id: self.task_id.clone(),
            note: filled(&self.note),
            version: Some(self.version),
            ..DecisionArgs::default()
        }
    }

    pub fn ruling(&self) -> DecisionArgs {
        DecisionArgs {
            assigned_to: self.assigned_to.as_deref().and_then(filled),
            depends_on: (self.after != self.instead_of)
                .then(|| self.after.iter().filter_map(|id| filled(id)).collect()),
            title: self.title.clone(),
            instructions: self.instructions.clone(),
            priority: self.priority,
            review_by: self.review_by.clone(),
            unchecked: self.action == "land_unchecked",
            ..self.note_alone()
        }
    }
}
