//! Landing: merge onto the branch's tip, check that tree, and move the branch if it has not moved meanwhile.

use std::{ops::ControlFlow, time::Duration};

use anyhow::{Context, Result, bail, ensure};

use super::DutyRun;
use crate::{
    domain::{
        jobs::{
            changes::ObjectId,
            check::CheckStatus,
            duties::{Duty, DutyOutcome},
            landing::Landing,
        },
        projects::LandMode,
        spelling::short,
        text,
    },
    system::git::Integrator,
    worker::checkout::branch,
};

/// A landing starts over if the owner commits during its check, at most this often.
const MOST_TRIES: usize = 10;
/// Signing has a limit, because a key may ask for a passphrase or a touch while nobody is there.
const TIME_TO_SIGN: Duration = Duration::from_mins(2);

pub(super) fn how_to_retry(duty: &Duty) -> String {
    format!("`agent-bridge land {}` tries again.", short(&duty.subject))
}

impl DutyRun<'_> {
    pub(super) async fn land(&self) -> Result<DutyOutcome> {
        let Duty { project, withheld, .. } = self.duty;
        if !withheld.is_empty() {
            let reason = format!("A change that was withheld or redacted never lands:\n{}", text::bullets(withheld));
            return Ok(Landing::blocked(reason).into());
        }
        if project.land == LandMode::PullRequest {
            return self.propose().await;
        }
        for _ in 0..MOST_TRIES {
            let tip = self.repository.find_commit(&format!("refs/heads/{}", project.branch)).await?;
            let tip = tip.with_context(|| format!("{} has no branch {}.", self.file.root.display(), project.branch))?;
            let (commit, checked) = match self.until_stopped(self.make_commit(&tip)).await? {
                ControlFlow::Continue(ready) => ready,
                ControlFlow::Break(outcome) => return Ok(outcome),
            };
            if self.repository.fast_forward(&project.branch, &tip, &commit).await? {
                return Ok(DutyOutcome { check: checked.check, ..self.landed(commit).await });
            }
        }
        bail!("{} has moved during each of {MOST_TRIES} tries.", project.branch)
    }

    /// Makes and checks the commit that is to follow `tip`. It breaks off if the work is there already, or must not
    /// land.
    pub(super) async fn make_commit(
        &self,
        tip: &ObjectId,
    ) -> Result<ControlFlow<DutyOutcome, (ObjectId, DutyOutcome)>> {
        if let Some(commit) = self.repository.landing_of(&self.duty.subject, tip, &self.duty.work).await? {
            return Ok(ControlFlow::Break(self.landed(commit).await));
        }
        let merged = match self.merge_onto(tip).await? {
            Ok(merged) if merged.commit == *tip => {
                return Ok(ControlFlow::Break(self.landed(self.find_on(tip).await?.unwrap_or(tip.clone())).await));
            }
            Ok(merged) => merged,
            Err(conflict) => return Ok(ControlFlow::Break(self.blocked_by(conflict))),
        };
        let is_unchecked = self.duty.landing.as_ref().is_some_and(|landing| landing.unchecked);
        let mut checked = if is_unchecked { DutyOutcome::default() } else { self.check(&merged, tip).await? };
        if checked.check.as_ref().is_some_and(|check| !check.has_passed()) {
            return Ok(ControlFlow::Break(self.blocked_by(checked)));
        }

        // The check may have taken long, and the owner may have cancelled or redacted something meanwhile.
        let now = self.worker.duty(self.task_id).await?.filter(|now| now.withheld.is_empty());
        let message = now.context("it was cancelled or redacted.")?.description.commit_message();
        let committing = self.repository.commit_as_owner(&merged.commit, tip, &message);
        let commit =
            tokio::time::timeout(TIME_TO_SIGN, committing).await.context("signing the commit took too long.")??;
        ensure!(!self.stop.is_cancelled(), "it was stopped");
        self.repository.import_commit(&commit, tip).await?;
        if let Some(check) = &mut checked.check {
            check.commit = Some(commit.clone());
        }
        Ok(ControlFlow::Continue((commit, checked)))
    }

    fn blocked_by(&self, checked: DutyOutcome) -> DutyOutcome {
        let Duty { project, subject, .. } = self.duty;
        let (branch, output) = (&project.branch, checked.output.as_deref().unwrap_or_default());
        let repair = "A repair is queued, and its result will wait for you.";
        let reason = match checked.check.as_ref().map(|check| (check.status, check.commit.is_some())) {
            Some((CheckStatus::Failed, false)) => format!("{}\n{repair}", text::preview(output, 1_000)),
            Some((CheckStatus::Failed, true)) => format!("Merged with {branch}, it fails the check. {repair}"),
            _ => format!(
                "The check could not run. `agent-bridge show {0}` says why, and `agent-bridge land {0} --unchecked` \
                 lands it without.",
                short(subject)
            ),
        };
        DutyOutcome { landing: Some(Landing::blocked(reason)), ..checked }
    }

    /// Finds the commit of `tip` that completed the work, whoever made it.
    pub(super) async fn find_on(&self, tip: &ObjectId) -> Result<Option<ObjectId>> {
        let read_patch = |file| self.worker.room.read_patch(file);
        Integrator::new(&self.repository, &self.duty.work, &read_patch).await?.find_on(tip).await
    }

    /// Returns the outcome for landed work, and removes its branches, which have nothing left to keep.
    pub(super) async fn landed(&self, commit: ObjectId) -> DutyOutcome {
        let revisions = self.duty.work.revisions.iter().map(|revision| &revision.id).chain(&self.duty.merges);
        if let Err(cause) = branch::remove_all(&self.repository.without_quarantine(), revisions).await {
            tracing::warn!("the branches of landed work stay, for `agent-bridge prune`: {cause:#}");
        }
        Landing::landed(commit).into()
    }
}
