//! The worker's slots: each takes one task at a time through the steps that [`recovery`] chooses.

use std::fs;

use anyhow::{Context, Result};

use super::{
    Worker,
    agenda::{InHand, Next},
    journal::{Entry, Phase, Report},
    recovery::{self, Event, Standing, Step},
};
use crate::{
    client::Failure,
    domain::{
        error::Code,
        id::{FileId, TaskId},
        jobs::{
            JobSpec, Stage,
            protocol::{ClaimJob, GetJob, WatchJobs},
        },
        secrets, spelling,
        talk::file,
        tasks::Mode,
    },
    system::decode,
};

impl Worker {
    pub(super) async fn follow_news(&self) -> Result<()> {
        let mut cursor = None;
        let mut scope = self.scope().await;
        loop {
            let news = self.room.wait_for(&WatchJobs { cursor }).await?;
            for task_id in &news.redacted {
                self.readiness.forget_words_of(task_id);
            }
            self.agenda.hear(news.held, news.changed);
            cursor = Some(news.cursor);
            let now = self.scope().await;
            if std::mem::replace(&mut scope, now) != scope {
                self.report_health().await?;
            }
        }
    }

    /// Takes one task after another until the worker stops. The spare slot does only read-only jobs, so that a question
    /// need not wait for a long write job.
    pub(super) async fn fill_slot(&self, is_spare: bool) -> Result<()> {
        let mut heard = 0;
        loop {
            let waiting = async {
                if is_spare {
                    self.agenda.next_for_spare(heard, self.settings.jobs).await
                } else {
                    self.agenda.next(heard).await
                }
            };
            let in_hand = match self.stopping.run_until_cancelled(waiting).await {
                None => return Ok(()),
                Some(Next::Due(in_hand)) => Some(in_hand),
                Some(Next::Claim(news)) => {
                    heard = news;
                    self.claim(is_spare).await?
                }
            };
            if let Some(in_hand) = in_hand {
                self.advance(in_hand).await?;
                // The slot asks again at once, because the room sends no news of tasks that the worker's own report has
                // set free.
                heard = 0;
            }
        }
    }

    async fn claim(&self, only_read_only: bool) -> Result<Option<InHand<'_>>> {
        let mut busy_with = self.agenda.in_hand();
        busy_with.extend(
            self.journal.entries()?.into_iter().filter(|entry| entry.phase != Phase::Idle).map(|entry| entry.task_id),
        );
        let wanted = ClaimJob {
            key: spelling::new_id(),
            scope: self.scope().await,
            is_agent: self.settings.backend.is_agent(),
            is_fit: self.readiness.is_fit(),
            only_read_only,
            busy_with,
        };
        let Some(task_id) = self.room.ask(&wanted).await? else { return Ok(None) };
        // If the worker ends first, it finds the task among those that it holds when it next starts.
        Ok(self.stopping.run_until_cancelled(self.agenda.take(&task_id)).await)
    }

    /// Takes a task as far as it can go for now.
    async fn advance(&self, in_hand: InHand<'_>) -> Result<()> {
        let task_id = &in_hand.task_id;
        let mut entry = self.journal.entry(task_id)?.unwrap_or_else(|| Entry::new(task_id.clone()));
        let mut event = Event::Woken;
        let mut job = None;
        loop {
            let step = recovery::next_step(&mut entry, event);
            // Once the report is on disk, nothing needs the checkout.
            let spent = if entry.phase == Phase::Running { None } else { entry.checkout.take() };
            self.save(&entry)?;
            let removal = spent.map(|checkout| self.host.checkouts.discard(&checkout.folder));
            event = match step {
                Step::Read => self.read(&entry, &mut job).await?,
                Step::Run => {
                    let job = job.take().context("a job began unread")?;
                    if job.mode == Mode::Write {
                        in_hand.mark_writing();
                    }
                    self.run_job(&job, &mut entry).await?
                }
                Step::Salvage => self.salvage(&mut entry).await,
                Step::Upload => Event::Uploaded(self.upload(task_id).await?),
                Step::Deliver(report) => self.deliver(&entry, &report).await?,
                Step::Rest => return Ok(()),
                Step::Forget => {
                    self.host.checkouts.discard(&self.host.checkouts.kept(task_id)).await?;
                    return self.save(&entry);
                }
            };
            if let Some(removal) = removal {
                removal.await?;
            }
        }
    }

    /// Saves or removes the journal's entry. An idle task needs one only so that its end, or its redaction, finds the
    /// files that were kept for a person.
    fn save(&self, entry: &Entry) -> Result<()> {
        let task_id = &entry.task_id;
        let is_needed = entry.phase != Phase::Idle
            || self.host.checkouts.kept(task_id).exists()
            || !self.journal.undelivered(task_id)?.is_empty();
        if is_needed { self.journal.save(entry) } else { self.journal.remove(task_id) }
    }

    async fn read(&self, entry: &Entry, job: &mut Option<Box<JobSpec>>) -> Result<Event> {
        let assignment = self.room.ask(&GetJob { task_id: entry.task_id.clone(), scope: self.scope().await }).await?;
        if assignment.redacted_at > entry.run.last_redaction {
            self.journal.remove_undelivered(&entry.task_id)?;
        }
        *job = assignment.job;
        Ok(Event::Read(match job {
            Some(job) => Standing::Held {
                claim_id: job.claim_id.clone(),
                run: self.new_run(job).into(),
                is_under_way: job.stage == Stage::UnderWay,
                can_write: self.can_write(job),
            },
            None if assignment.is_over => Standing::Over,
            None => Standing::Elsewhere,
        }))
    }

    /// Uploads the task's patch. The inner error says why the patch stays on this machine.
    async fn upload(&self, task_id: &TaskId) -> Result<Result<FileId, String>> {
        const SECRET: &str = "it holds a secret";
        let path = self.journal.patch(task_id);
        let patch = match fs::metadata(&path) {
            Ok(patch) if patch.len() > file::LARGEST as u64 => return Ok(Err("it is too large".into())),
            Ok(_) => fs::read(path)?,
            Err(cause) => return Ok(Err(format!("its file is gone ({cause})"))),
        };
        let (old, new) = secrets::sides_of(&decode::lossy(&patch));
        if self.host.secrets.iter().any(|secret| new.contains(secret) && !old.contains(secret)) {
            return Ok(Err(SECRET.into()));
        }
        match self.room.upload_patch(task_id, &patch).await {
            Ok(id) => Ok(Ok(id)),
            Err(Failure::Refused(refusal)) if refusal.code == Code::SecretDetected => Ok(Err(SECRET.into())),
            Err(Failure::Refused(refusal)) => Ok(Err(refusal.cause().into())),
            Err(cause) => Err(cause.into()),
        }
    }

    async fn deliver(&self, entry: &Entry, report: &Report) -> Result<Event> {
        let task = spelling::short(&entry.task_id);
        self.journal.remove_patch(&entry.task_id)?;
        self.room.append_log(&report.log).await?;
        match self.room.report(&report.for_room(entry)).await {
            Ok(reported) => {
                let error_type = report.run.error_type.map(<&str>::from);
                tracing::info!(task, status = %reported.status, error_type, ms = report.run.duration_ms, "reported");
                Ok(Event::Delivered)
            }
            Err(Failure::Refused(lost)) if lost.code == Code::ClaimLost => {
                tracing::info!(task, "the claim was lost; the task's history keeps the report");
                Ok(Event::Delivered)
            }
            Err(Failure::Refused(refusal)) => {
                let kept_in = self.journal.set_aside(&entry.task_id, report)?;
                tracing::warn!(task, %refusal, kept_in = %kept_in.display(), "the room refused a report");
                Ok(Event::Refused { code: refusal.code, kept_in })
            }
            Err(cause) => Err(cause.into()),
        }
    }
}
