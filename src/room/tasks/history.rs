//! A task's events, as lines for a reader.

use super::view::HistoryLine;
use crate::{
    domain::{
        access::identity::Caller,
        error::Result,
        id::TaskId,
        record::event::Verb,
        tasks::{Field, Task},
        text,
    },
    room::{Page, Room},
    store::{PastEvent, Window},
};

/// A page opens with so many events, and may grow to twice that.
const PER_PAGE: usize = 40;

/// Which events to read, and how much of each.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub from: i64,
    pub limit: usize,
    /// The offset into the first event's details.
    pub offset: usize,
    pub length: usize,
    /// The history also has the late results and redactions after the task's state.
    pub is_current: bool,
}

impl Stretch {
    pub fn new(from: i64, limit: usize, length: usize, is_current: bool) -> Self {
        Self { from, limit, offset: 0, length, is_current }
    }
}

/// Part of a task's history, oldest first.
pub struct History {
    pub has_earlier: bool,
    pub has_later: bool,
    /// Each with what it changed of the task's terms, in words.
    pub lines: Vec<(HistoryLine, Vec<String>)>,
}

fn line_of(event: PastEvent) -> HistoryLine {
    let is_review = matches!(event.action, Verb::ReviewPassed | Verb::ReviewFailed);
    HistoryLine {
        id: event.seq,
        actor: event.actor,
        action: event.action,
        created_at: event.created_at,
        truncated: false,
        review_id: match &event.state {
            Some(Task { review: Some(review), .. }) if is_review => Some(review.id.clone()),
            _ => None,
        },
        changed: event.state.map(|task| task.changed).unwrap_or_default(),
        details: event.details,
    }
}

impl Room {
    pub(super) async fn history_lines(&self, task: &Task, stretch: Stretch) -> Result<Vec<HistoryLine>> {
        let Stretch { from, limit, length, is_current, .. } = stretch;
        let mut lines = Vec::new();
        for event in self.store.history(task, from, is_current, limit, length).await? {
            let offset = if lines.is_empty() { stretch.offset } else { 0 };
            let window = Window { offset, length };
            let findings = event.state.as_ref().and_then(Task::findings).map(|findings| findings.seq);
            let mut line = line_of(event);
            if line.action == Verb::Submitted && task.title_seq.or(task.instructions_seq).is_some() {
                let (title, instructions) = self.store.first_texts(&task.id, Window::WHOLE).await?;
                line.details = Some(format!("{title}\n\n{instructions}").chars().skip(offset).take(length).collect());
            } else if let Some(seq) = line.review_id.as_ref().and(findings) {
                line.details = self.store.pieces(&[seq], window).await?.remove(&seq);
            } else if offset > 0 && line.details.is_some() {
                line.details = self.store.pieces(&[line.id], window).await?.remove(&line.id);
            }
            lines.push(line);
        }
        Ok(lines)
    }

    /// Reads the history from event `from`, or else around `focus`, or else the newest. Only the details of `focus` are
    /// never cut.
    pub async fn history(&self, caller: &Caller, id: &str, from: Option<i64>, focus: Option<i64>) -> Result<History> {
        let task = self.task(caller, id, 0).await?.task;
        let from = match from {
            Some(from) => from,
            None => self.store.start_of_newest(&task.id, focus.unwrap_or(i64::MAX), PER_PAGE).await?.unwrap_or(0),
        };
        let stretch = Stretch::new(from, 2 * PER_PAGE + 1, text::NOTE + 1, true);
        let page = Page::of(self.history_lines(&task, stretch).await?, 2 * PER_PAGE);
        let mut lines = Vec::new();
        for mut line in page.items {
            if Some(line.id) == focus {
                line =
                    self.history_lines(&task, Stretch::new(line.id, 1, usize::MAX, true)).await?.pop().unwrap_or(line);
            } else if let Some(details) = &mut line.details {
                let kept = text::head(details, text::NOTE).len();
                line.truncated = kept < details.len();
                details.truncate(kept);
            }
            let edits = self.edits_at(caller, &task.id, &line).await?;
            lines.push((line, edits));
        }
        Ok(History { has_earlier: from > task.first_seq, has_later: page.has_more, lines })
    }

    async fn edits_at(&self, caller: &Caller, id: &TaskId, line: &HistoryLine) -> Result<Vec<String>> {
        let mut edits = Vec::new();
        if line.changed.is_empty() {
            return Ok(edits);
        }
        let before = self.store.state_before(id, line.id).await?;
        let Some(after) = self.store.state_before(id, line.id + 1).await? else { return Ok(edits) };
        for field in &line.changed {
            match field {
                // Each has an event of its own, with the new text.
                Field::Title | Field::Instructions => {}
                Field::Priority => edits.push(format!("Its priority is now {}.", after.priority)),
                Field::AssignedTo => edits.push(format!("It is now for {}.", after.assigned_to.name())),
                Field::ReviewBy => {
                    let reviewer = after.review_by.as_ref().map_or("nobody", |reviewer| reviewer.name());
                    edits.push(format!("It is now reviewed by {reviewer}."));
                }
                Field::DependsOn => {
                    let earlier = before.as_ref().map_or(&[][..], |before| &before.depends_on);
                    let both: Vec<TaskId> = earlier.iter().chain(&after.depends_on).cloned().collect();
                    for other in self.records_in_order(caller, &both, 0).await? {
                        if !after.depends_on.contains(&other.task.id) {
                            edits.push(format!("It no longer waits for “{}”.", other.title));
                        } else if !earlier.contains(&other.task.id) {
                            edits.push(format!("It now waits for “{}”.", other.title));
                        }
                    }
                }
            }
        }
        Ok(edits)
    }
}
