//! Noticing completed work that has reached the branch by the owner's own hand, as after `apply` and a commit.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;

use super::ProjectWorker;
use crate::{
    domain::{
        id::TaskId,
        jobs::duties::{Duty, DutyOutcome},
    },
    system::git::BranchStamp,
};

/// A poll reads a few files' times and starts no program. With nothing unlanded, nothing is polled.
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

impl ProjectWorker {
    pub(super) async fn watch_branch(&self) -> Result<()> {
        // How the branch stood when each task was last looked for on it.
        let mut searched = BTreeMap::<TaskId, BranchStamp>::new();
        while let Some(unlanded) = self.until(|now| Some(now.unlanded.clone()).filter(|ids| !ids.is_empty())).await {
            searched.retain(|id, stamp| unlanded.contains(id) && stamp.is_current());
            for task_id in unlanded {
                if searched.contains_key(&task_id) {
                    continue;
                }
                let Some(duty) = self.duty(&task_id).await? else { continue };
                let mut stamp = BranchStamp::default();
                match self.stopping.run_until_cancelled(self.search(&task_id, &duty, &mut stamp)).await {
                    Some(Ok(Some(outcome))) => self.report(&task_id, outcome).await?,
                    Some(Err(cause)) => tracing::warn!("cannot look for unlanded work on the branch: {cause:#}"),
                    Some(Ok(None)) | None => {}
                }
                searched.insert(task_id, stamp);
            }
            self.stopping.run_until_cancelled(tokio::time::sleep(BETWEEN_LOOKS)).await;
        }
        Ok(())
    }

    async fn search(&self, task_id: &TaskId, duty: &Duty, stamp: &mut BranchStamp) -> Result<Option<DutyOutcome>> {
        let duty_run = self.open(task_id, duty, &self.stopping).await?;
        *stamp = duty_run.repository.stamp_of(&duty.project.branch);
        let tip = duty_run.repository.starting_point(Some(&duty.project)).await?;
        Ok(match duty_run.find_on(&tip).await? {
            Some(commit) => Some(duty_run.landed(commit).await),
            None => None,
        })
    }
}
