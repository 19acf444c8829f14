//! One thing in an inbox, and the words in which it is told.

use serde::Serialize;

use super::{
    LandingPreview,
    inbox::Cursor,
    view::{PREVIEW, TaskLink},
};
use crate::{
    domain::{
        access::identity::{OWNER, ROOM},
        id::{CommentId, TaskId, TopicId},
        is_default,
        jobs::{check::Check, landing::Landing},
        record::{
            entry::Entry,
            event::{Kind, Verb},
        },
        tasks::{
            Dependencies, Mode, Status, Task,
            inbox::{Reason, Recipient},
            review::Verdict,
        },
        text,
        time::Time,
    },
    store::TaskRecord,
};

const EDITED: &str = "The owner edited this task. Read it again with get_task.";

#[derive(Debug, Clone, Serialize)]
pub struct Item {
    pub kind: Reason,
    #[serde(flatten)]
    pub about: About,
    pub title: String,
    /// The title as a push may carry it.
    #[serde(skip)]
    pub outside_title: String,
    pub actor: String,
    pub created_at: Time,
    pub text: String,
    #[serde(flatten)]
    pub terms: Option<TaskTerms>,
    /// Where a reader that has seen this item goes on.
    #[serde(skip)]
    pub cursor: Cursor,
    /// A comment in a topic whose pushes were paused.
    #[serde(skip)]
    pub is_muted: bool,
}

/// What a reader needs to know of a task before it claims or approves it.
#[derive(Debug, Clone, Serialize)]
pub struct TaskTerms {
    pub assigned_to: String,
    pub mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_by: Option<String>,
    /// The text is this review's, and not the owner's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_id: Option<TaskId>,
    /// How many steps the task has, if it is a plan.
    #[serde(skip_serializing_if = "is_default")]
    pub step_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landing: Option<Box<Landing>>,
    #[serde(skip)]
    pub project: Option<String>,
    /// The task has a change for a project.
    #[serde(skip)]
    pub has_change: bool,
    /// It waits for its project's worker, which is not running.
    #[serde(skip)]
    pub is_unattended: bool,
    /// Only the owner gets this field and those after it.
    #[serde(flatten)]
    pub preview: LandingPreview,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<TaskLink>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub covered_by: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum About {
    Task {
        task_id: TaskId,
        status: Status,
        version: i64,
        requires_completion_approval: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<&'static str>,
    },
    Comment {
        topic_id: TopicId,
        comment_id: CommentId,
    },
    Agent {
        agent: String,
    },
}

impl About {
    /// Returns the id of the task or topic, or the agent's name.
    pub fn id(&self) -> &str {
        match self {
            Self::Task { task_id, .. } => task_id,
            Self::Comment { topic_id, .. } => topic_id,
            Self::Agent { agent } => agent,
        }
    }

    pub(in crate::room) fn task(task: &Task) -> Self {
        Self::Task {
            task_id: task.id.clone(),
            status: task.status,
            version: task.version,
            requires_completion_approval: task.requires_completion_approval,
            warning: task.warning(),
        }
    }
}

/// Returns what the task's holder must mend, unless the owner has spoken since.
fn failed_check(TaskRecord { task, check_output, .. }: &TaskRecord) -> Option<String> {
    let check = task.check.as_ref().filter(|check| check.output_seq > task.note_seq)?;
    Some(format!("The project's check {}.\n\n{}", check.summary(), check_output.as_ref()?))
}

impl Item {
    pub(in crate::room) fn of_comment(kind: Reason, entry: Entry, cursor: Cursor) -> Option<Self> {
        let comment = entry.comment?;
        let about = About::Comment { topic_id: comment.topic_id, comment_id: comment.id };
        Some(Self {
            kind,
            about,
            outside_title: entry.title.clone()?,
            title: entry.title?,
            actor: comment.actor,
            created_at: comment.created_at,
            text: text::preview(&comment.body, PREVIEW),
            terms: None,
            cursor,
            is_muted: entry.event.audience().contains_key(&Recipient::PausedTopic),
        })
    }

    /// Makes the item for an event that is about a comment or an agent.
    pub(super) fn of_entry(kind: Reason, entry: Entry, cursor: Cursor) -> Option<Self> {
        if entry.event.kind != Kind::Agent {
            return Self::of_comment(kind, entry, cursor);
        }
        let event = entry.event;
        Some(Self {
            kind,
            title: event.subject.clone(),
            outside_title: event.subject.clone(),
            about: About::Agent { agent: event.subject },
            actor: event.actor,
            created_at: event.created_at,
            text: event.details.unwrap_or_default(),
            terms: None,
            cursor,
            is_muted: false,
        })
    }

    /// Makes the item for the task as it stands.
    pub(super) fn of_task(kind: Reason, record: &TaskRecord, cursor: Cursor) -> Self {
        let TaskRecord { task, title, instructions, result, note, remark, .. } = record;
        let holder = task.claimed_by.as_deref().unwrap_or(&task.created_by);
        let findings =
            task.findings().filter(|findings| findings.verdict == Verdict::Fail && Some(findings.seq) > task.note_seq);
        let mut review_id = None;
        let (actor, text) = match (kind, findings, note) {
            (Reason::Result, ..) => (holder, text::preview(result.as_deref().unwrap_or_default(), PREVIEW)),
            (Reason::Question | Reason::Failed, ..) => {
                (holder, text::preview(remark.as_deref().or(result.as_deref()).unwrap_or_default(), text::NOTE))
            }
            (Reason::Stalled, ..) => (holder, note.clone().unwrap_or_else(|| text::preview(instructions, PREVIEW))),
            (Reason::Unlanded, ..) => {
                (holder, "It is completed, and its change is not on the project's branch.".into())
            }
            (Reason::Blocked, ..) if let Some(worker) = task.how_to_get_it_attended() => {
                (holder, format!("It waits for {worker}."))
            }
            (Reason::Blocked, ..) if let Some(landing) = &task.landing => {
                (holder, landing.reason.clone().unwrap_or_default())
            }
            (Reason::Blocked, ..) if task.dependencies == Dependencies::Broken => {
                (&*task.created_by, "A task that this one depends on has failed, or was rejected or cancelled.".into())
            }
            (Reason::Blocked, ..) => {
                (&*task.created_by, format!("Nobody can take it: {}.", task.why_nobody_can_take_it()))
            }
            (Reason::Held | Reason::SentBack | Reason::Claimable, ..) if let Some(failure) = failed_check(record) => {
                (ROOM, failure)
            }
            (Reason::Held | Reason::SentBack | Reason::Claimable, Some(findings), _) => {
                review_id = task.review.as_ref().map(|review| review.id.clone());
                (&*findings.by, text::preview(record.findings.as_deref().unwrap_or_default(), text::NOTE))
            }
            (Reason::Edited, _, note) if note.is_none() || task.note_seq < task.news.first().copied() => {
                (OWNER, EDITED.into())
            }
            (_, _, Some(note)) => (OWNER, note.clone()),
            (_, _, None) => (&*task.created_by, text::preview(instructions, PREVIEW)),
        };
        let terms = TaskTerms {
            assigned_to: task.assigned_to.name().into(),
            mode: task.mode,
            review_by: task.review_by.as_ref().map(|reviewer| reviewer.name().into()),
            review_id,
            step_count: task.steps.len(),
            check: task.check.as_deref().map(|check| Check { output_seq: None, ..check.clone() }),
            landing: task.landing.clone(),
            project: task.project.clone(),
            has_change: task.project.is_some() && task.has_change(),
            is_unattended: task.is_unattended,
            preview: LandingPreview::default(),
            after: Vec::new(),
            covered_by: Vec::new(),
        };
        Self {
            kind,
            about: About::task(task),
            title: title.clone(),
            outside_title: task.outside_title(title),
            actor: actor.into(),
            created_at: task.updated_at,
            text,
            terms: Some(terms),
            cursor,
            is_muted: false,
        }
    }

    /// Makes the item for one event in the task's history.
    pub(super) fn of_task_event(kind: Reason, record: &TaskRecord, Entry { event, .. }: Entry) -> Self {
        let mut item = Self { created_at: event.created_at, ..Self::of_task(kind, record, Cursor::after(event.seq)) };
        item.text = match (event.verb, event.details) {
            (Verb::Stalled | Verb::StepsEnded, _) => return item,
            (verb, _) if verb != Verb::ResultReported && kind == Reason::Result => return item,
            _ if kind == Reason::Unlanded => return item,
            (Verb::CheckFailed, _) => item.text,
            (Verb::ReviewFailed, _) => item.text,
            (Verb::DependenciesChanged, Some(details)) => details,
            (Verb::ResultReported, Some(result)) if kind != Reason::Failed => text::preview(&result, PREVIEW),
            _ if kind == Reason::Blocked => item.text,
            (Verb::Submitted, _) => text::preview(&record.instructions, PREVIEW),
            (_, Some(note)) => text::preview(&note, text::NOTE),
            (Verb::Edited, None) if kind == Reason::Edited => EDITED.into(),
            (_, None) if kind.is_offer() => item.text,
            (_, None) => String::new(),
        };
        if event.verb != Verb::ReviewFailed
            && let Some(terms) = &mut item.terms
        {
            terms.review_id = None;
        }
        Self { actor: event.actor, ..item }
    }
}
