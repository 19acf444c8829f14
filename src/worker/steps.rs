//! Taking the steps that [`recovery`] chooses, and telling it what came of each.

use std::time::Duration;

use anyhow::{Context, Result};

use super::{
    Worker,
    agenda::InHand,
    assignment::Assignment,
    journal::{Entry, Report},
    link::unless_refused,
    recovery::{self, Event, Standing, Step},
};
use crate::{
    client::Failure,
    domain::{error::Code, id::TaskId, jobs::run::Run, spelling, tasks::Mode},
};

/// A task whose claim was refused may still be on offer.
const AFTER_A_REFUSED_CLAIM: Duration = Duration::from_secs(1);

impl Worker {
    /// Takes a task as far as it can go for now.
    pub(super) async fn advance(&self, in_hand: InHand<'_>, mut event: Event) -> Result<()> {
        let task_id = &in_hand.task_id;
        let saved = self.journal.entry(task_id)?;
        if saved.is_none() && matches!(event, Event::Woken) {
            return Ok(());
        }
        let mut entry = saved.unwrap_or_else(|| Entry::new(task_id.clone()));
        let mut task = None;
        loop {
            let step = recovery::next_step(&mut entry, event);
            self.journal.save(&entry)?;
            event = match step {
                Step::Claim { key } => self.claim(task_id, &key).await?,
                Step::Read => {
                    task = unless_refused(self.room.task_head(task_id).await)?;
                    if task.as_ref().is_some_and(|task| task.was_redacted_since(entry.last_redaction)) {
                        self.journal.remove_undelivered(task_id)?;
                    }
                    task.as_ref().map_or(Event::Gone, |task| Event::Read(self.standing(task)))
                }
                Step::Run(aim) => {
                    let task = self.room.whole_task(task.take().context("a job began unread")?).await?;
                    let is_long = task.mode == Mode::Write;
                    self.is_writing.send_if_modified(|is_writing| is_long && !std::mem::replace(is_writing, true));
                    let ran = self.run_job(&task, aim, &mut entry).await;
                    self.is_writing.send_if_modified(|is_writing| is_long && std::mem::replace(is_writing, false));
                    ran?
                }
                Step::Abandon => self.abandon_job(&task.take().context("a job ended unread")?, &entry)?,
                Step::Deliver(report) => self.deliver(&entry, &report).await?,
                Step::Release(report) => {
                    unless_refused(self.room.release(&entry, &report).await)?;
                    Event::Released
                }
                Step::Rest => return Ok(()),
                Step::Forget => {
                    self.discard_workspace(task_id).await?;
                    if self.journal.undelivered(task_id)?.is_empty() {
                        return self.journal.remove(task_id);
                    }
                    // The entry lets a redaction find the report that was set aside.
                    entry.go_idle();
                    return self.journal.save(&entry);
                }
            };
        }
    }

    pub(super) fn can_write(&self, task: &Assignment) -> bool {
        task.mode == Mode::Write && self.settings.backend.is_agent()
    }

    fn standing(&self, task: &Assignment) -> Standing {
        let is_covered = task.covered_role().is_some();
        Standing {
            status: task.status,
            is_ours: task.is_held_by(&self.settings.name),
            can_write: self.can_write(task),
            has_begun: task.run.as_ref().is_some_and(Run::has_begun) || (is_covered && task.was_held_before()),
            is_covered,
            has_changes: task.run.as_ref().is_some_and(|run| run.changed_count > 0),
        }
    }

    async fn claim(&self, task_id: &TaskId, key: &str) -> Result<Event, Failure> {
        match self.room.claim(task_id, key).await {
            Ok(claim_id) => Ok(Event::Claimed { claim_id }),
            Err(Failure::Refused(refusal)) => {
                tracing::info!(%refusal, "the claim was refused");
                tokio::time::sleep(AFTER_A_REFUSED_CLAIM).await;
                Ok(Event::ClaimRefused)
            }
            Err(cause) => Err(cause),
        }
    }

    async fn deliver(&self, entry: &Entry, report: &Report) -> Result<Event> {
        let task = spelling::short(&entry.task_id);
        let mut report = report.clone();
        if let Some(net) = self.publish_changes(&entry.task_id).await? {
            report.run.net = net;
            report.run = report.run.bounded(|text| self.mask(text));
        }
        match self.room.report(entry, &report).await {
            Ok(reported) => {
                let error_type = report.run.error_type.map(<&str>::from);
                tracing::info!(task, status = %reported.status, error_type, ms = report.run.duration_ms, "reported");
                Ok(Event::Accepted(reported.status))
            }
            Err(Failure::Refused(lost)) if lost.code == Code::ClaimLost => {
                tracing::info!(task, "the claim was lost; the task's history keeps the report");
                Ok(Event::TooLate)
            }
            Err(Failure::Refused(refusal)) => {
                let kept_in = self.journal.set_aside(&entry.task_id, &report)?;
                tracing::warn!(task, %refusal, kept_in = %kept_in.display(), "the room refused a report");
                Ok(Event::Refused { code: refusal.code, kept_in })
            }
            Err(cause) => Err(cause.into()),
        }
    }
}
