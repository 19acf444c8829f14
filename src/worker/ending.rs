//! The end of a run: its report, and the files that no commit could hold.

use std::{fs, path::PathBuf, time::Duration};

use anyhow::Result;

use super::{
    Worker,
    backends::Fault,
    checkout::{self, Checkout, Committed},
    journal::{Entry, Report},
    recovery::Event,
    room::with_grace,
};
use crate::{
    domain::{id::TaskId, jobs::run::ErrorType, spelling, text},
    system::{platform, process},
};

/// Git gets this long to save the work of a job that was stopped, since a filter may block for ever.
pub const TIME_TO_COMMIT: Duration = Duration::from_secs(10);
const TIME_TO_SALVAGE: Duration = Duration::from_mins(2);

impl Worker {
    /// Commits what the job of a dead worker had changed, and reports it as interrupted.
    pub(super) async fn salvage(&self, entry: &mut Entry) -> Event {
        tracing::warn!(task = spelling::short(&entry.task_id), "the last worker died during a job");
        let mut outcome = Err(Fault::new(ErrorType::Interrupted, "The worker died during this job."));
        let mut has_patch = false;
        if let Some(record) = entry.checkout.clone() {
            tokio::time::sleep(process::LONGEST_AFTERLIFE).await;
            let folder = record.folder.clone();
            let patch = self.journal.patch(&entry.task_id);
            let committing = async {
                let checkout = Checkout::open(*record).await?;
                checkout.commit(checkout.inspect().await?, &mut entry.run, &patch).await
            };
            let committed =
                with_grace(&self.stopping, TIME_TO_COMMIT, tokio::time::timeout(TIME_TO_SALVAGE, committing));
            let committed = committed.await.and_then(Result::ok);
            has_patch = self.fail_unless_committed(entry, folder, committed, &mut outcome);
        }
        entry.run.partial_execution_possible |= entry.may_have_written;
        if let (Err(fault), true) = (&mut outcome, entry.may_have_written) {
            fault.message += " It was not run again. If nobody takes it over, reassign it to have the rest done.";
        }
        Event::Ran(Report { has_patch, ..self.report(entry, outcome) }.into())
    }

    /// Fails a job whose changes are not all in its commit, and keeps its files. Says whether a patch was written.
    ///
    /// `committed` is `None` if git did not end in time.
    pub(super) fn fail_unless_committed(
        &self,
        entry: &mut Entry,
        folder: PathBuf,
        committed: Option<Result<Committed>>,
        outcome: &mut Result<String, Fault>,
    ) -> bool {
        let has_patch = matches!(&committed, Some(Ok(committed)) if committed.has_patch);
        let (kind, mut problem) = match committed {
            Some(Ok(Committed { unkept, .. })) if !unkept.is_empty() => {
                (ErrorType::ChangeNotKept, format!("No commit can hold these changes:\n{}", text::bullets(unkept)))
            }
            Some(Ok(Committed { marked, .. })) if !marked.is_empty() && outcome.is_ok() => {
                let list = text::bullets(marked);
                (
                    ErrorType::InputsConflict,
                    format!("The job left conflict markers. Reassign it to have them resolved:\n{list}"),
                )
            }
            Some(Ok(_)) => return has_patch,
            Some(Err(cause)) => {
                (ErrorType::GitVerificationFailed, format!("git cannot read the job's files: {cause:#}."))
            }
            None => (ErrorType::GitVerificationFailed, "git did not finish reading the job's files.".into()),
        };
        entry.run.partial_execution_possible |= entry.may_have_written;
        if kind != ErrorType::InputsConflict && entry.may_have_written {
            problem += &self.keep_files(&entry.task_id, folder);
        }
        *outcome = Err(match std::mem::replace(outcome, Ok(String::new())) {
            Ok(answer) => Fault { partial: answer, ..Fault::new(kind, problem) },
            // If the job was stopped, the cause replaces `message` later. So the problem goes into `partial`.
            Err(fault) => Fault { partial: format!("{problem}\n\n{}", fault.partial), ..fault },
        });
        has_patch
    }

    /// Moves a checkout to where it stays until its task is final. It returns a sentence that tells the owner where.
    fn keep_files(&self, task: &TaskId, folder: PathBuf) -> String {
        let kept = self.host.checkouts.kept(task);
        match checkout::disarm(&folder)
            .and_then(|()| platform::remove_folder(&kept))
            .and_then(|()| fs::rename(folder, &kept))
        {
            Ok(()) => format!("\nThe job's files stay in {} until the task ends.", kept.display()),
            Err(cause) => format!("\nThe job's files could not be kept: {cause}."),
        }
    }

    pub(super) fn report(&self, entry: &Entry, outcome: Result<String, Fault>) -> Report {
        let report = entry.report(outcome);
        let text = text::head(&self.host.mask(&report.text), text::DOCUMENT).into();
        Report { text, run: report.run.clone().bounded(|text| self.host.mask(text)), ..report }
    }
}
