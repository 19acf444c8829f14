//! Holding a running job's claim, and noticing when the job must stop.

use std::time::Duration;

use super::{Worker, backends::Fault, notes::Notes};
use crate::{
    client::Failure,
    domain::jobs::{JobSpec, protocol::RunReport, run::ErrorType},
};

impl Worker {
    pub(super) async fn cause_to_stop(&self, job: &JobSpec, claim_lost: impl Future) -> Fault {
        let asked = job.consultation.as_ref().map(|asked| Duration::from_secs(asked.timeout_seconds));
        let timeout = self.settings.timeout.min(asked.unwrap_or(Duration::MAX));
        let too_slow = format!("No answer within {}.", humantime::format_duration(timeout));
        tokio::select! {
            biased;
            () = self.stopping.cancelled() => {
                Fault::new(ErrorType::Interrupted, "The worker was stopped during this job.")
            }
            () = tokio::time::sleep(timeout) => Fault::new(ErrorType::Timeout, too_slow),
            _ = claim_lost => Fault::new(ErrorType::Interrupted, "The job was ended, because its claim was lost."),
        }
    }

    /// Renews the lease and fetches the owner's notes. Returns when the claim is lost.
    pub(super) async fn hold_claim(&self, job: &JobSpec, renewal: &RunReport, notes: &Notes) -> Result<(), Failure> {
        let third = (job.lease / 3).max(Duration::from_millis(100));
        // A cover gives up before its lease runs out, because another worker may then start the role's task.
        let patience = if job.role.is_some() { third * 3 / 2 } else { Duration::MAX };
        loop {
            // News may mean that the claim is lost, or that the lease ran out while this machine slept.
            let has_news = tokio::time::timeout(third, self.agenda.news_of(&job.task_id)).await.is_ok();
            let renewing = async {
                self.room.report(renewal).await?;
                if has_news { notes.refresh(&self.room, job).await } else { Ok(()) }
            };
            let Ok(renewed) = tokio::time::timeout(patience, renewing).await else { return Ok(()) };
            renewed?;
        }
    }
}
