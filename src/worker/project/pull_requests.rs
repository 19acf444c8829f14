//! Landing by pull request: opening one, and following it until it is merged or closed.

use std::{ops::ControlFlow, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};

use super::{DutyRun, ProjectWorker, landing::how_to_retry};
use crate::{
    domain::{
        id::TaskId,
        jobs::{
            changes::ObjectId,
            duties::{Duty, DutyOutcome},
            landing::{Landing, LandingStatus},
            revision::Source,
        },
        spelling::short,
        text,
    },
    system::{
        forge::{Failure, Forge, PullRequest},
        git::Remote,
    },
};

/// The pause between polls doubles from the first to the longest, and starts over with each new pull request.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// Git waits for ever on a connection that has gone silent, and the project's other landings would wait with it.
const TIME_TO_TRANSFER: Duration = Duration::from_mins(15);
/// GitHub refuses a longer title.
const LONGEST_TITLE: usize = 250;

async fn in_time<T>(transfer: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(TIME_TO_TRANSFER, transfer).await.context("the remote took too long")?
}

fn landing_for(pull: &PullRequest) -> Landing {
    Landing {
        status: LandingStatus::PullRequest,
        commit: Some(pull.head.sha.clone()),
        url: Some(pull.html_url.clone()),
        number: Some(pull.number),
        ..Landing::default()
    }
}

impl DutyRun<'_> {
    async fn connect(&self) -> Result<(Forge, Remote)> {
        let remote = self.repository.remote_of(&self.duty.project.branch).await?;
        let forge =
            Forge::at(self.file.forge.as_ref().unwrap_or(&remote.url), |name| self.config.variable(name)).await?;
        let remote = remote.falling_back_on(forge.setting_for_git());
        Ok((forge, remote))
    }

    pub(super) async fn propose(&self) -> Result<DutyOutcome> {
        let (mut forge, remote) = self.connect().await?;
        let proposed = self.open_pull_request(&mut forge, &remote).await;
        proposed.map_err(|cause| anyhow!("{}.", forge.describe(&cause).trim_end_matches('.')))
    }

    async fn open_pull_request(&self, forge: &mut Forge, remote: &Remote) -> Result<DutyOutcome> {
        let Duty { project, subject, description, .. } = self.duty;
        let branch = format!("agent-bridge/{}", short(subject));
        let checked = match self.until_stopped(self.push(forge, remote, &branch)).await? {
            ControlFlow::Continue(checked) => checked,
            ControlFlow::Break(outcome) => return Ok(outcome),
        };
        // A cancellation does not stop this, since the room must hear of a pull request that the forge has opened.
        let title = text::preview(&text::one_line(&description.title), LONGEST_TITLE);
        let body = description.pull_request_body(checked.check.as_ref());
        let pull = forge.open(&branch, &project.branch, &title, &body).await?;
        Ok(DutyOutcome { landing: Some(landing_for(&pull)), ..checked })
    }

    /// Pushes the work, and returns its check. It breaks off if the work is proposed or merged already, or must not be.
    async fn push(
        &self,
        forge: &mut Forge,
        remote: &Remote,
        branch: &str,
    ) -> Result<ControlFlow<DutyOutcome, DutyOutcome>> {
        if let Some(pull) = forge.find_open(branch).await? {
            return Ok(ControlFlow::Break(landing_for(&pull).into()));
        }
        // The commit goes on the remote's tip. On the owner's own, it would publish commits that they have not pushed.
        let tip = in_time(remote.fetch(&self.duty.project.branch)).await?;
        self.refuse_unpushed_history(&tip).await?;
        let (commit, checked) = match self.make_commit(&tip).await? {
            ControlFlow::Continue(ready) => ready,
            ControlFlow::Break(outcome) => return Ok(ControlFlow::Break(outcome)),
        };
        in_time(remote.push(&commit, branch)).await?;
        Ok(ControlFlow::Continue(checked))
    }

    /// Refuses a chat's commit that builds on the owner's unpushed commits. It would publish them, and the diff that
    /// the owner read did not show them.
    async fn refuse_unpushed_history(&self, remote_tip: &ObjectId) -> Result<()> {
        let Duty { project, work, .. } = self.duty;
        let own_tip = self.repository.starting_point(Some(project)).await?;
        for revision in work.unlanded() {
            if let Source::Named(commit) = &revision.source
                && self.repository.find_commit(commit).await?.is_some()
                && let Some(base) = self.repository.merge_base(&own_tip, commit).await?
            {
                let is_pushed = self.repository.merge_base(&base, remote_tip).await? == Some(base);
                ensure!(is_pushed, "it builds on commits of {} that you have not pushed. Push them", project.branch);
            }
        }
        Ok(())
    }

    /// Reads how the pull request stands now. `connection` lasts from poll to poll, with what the forge last answered.
    async fn poll_pull_request(&self, known: &Landing, connection: &mut Option<(Forge, Remote)>) -> Result<Landing> {
        let (forge, remote) = match connection {
            Some(open) => open,
            None => connection.insert(self.connect().await?),
        };
        let pull = forge.pull_request(known.number.context("its number is not known")?).await?;
        let landing = landing_for(&pull);
        if let Some(commit) = pull.merged_as() {
            // Later jobs then start from the merge. Without it, they take the work from its patch.
            if let Err(cause) = in_time(remote.fetch(&self.duty.project.branch)).await {
                tracing::warn!("{}", forge.describe(&cause));
            }
            self.landed(commit.clone()).await;
            return Ok(Landing { url: landing.url, number: landing.number, ..Landing::landed(commit.clone()) });
        }
        if !pull.is_open() {
            let reason = format!("Its pull request was closed without a merge. {}", how_to_retry(self.duty));
            return Ok(Landing { url: landing.url, ..Landing::blocked(reason) });
        }
        let failures = forge.failures_of(&pull.head.sha).await?.join(", ");
        Ok(Landing {
            reason: (!failures.is_empty()).then(|| format!("CI fails on its pull request: {failures}.")),
            ..landing
        })
    }
}

impl ProjectWorker {
    pub(super) async fn follow_pull_requests(&self) -> Result<()> {
        let mut connection = None;
        let mut pause = FIRST_PAUSE;
        while let Some(open) = self.until(|now| Some(now.proposed.clone()).filter(|open| !open.is_empty())).await {
            for task_id in &open {
                self.stopping.run_until_cancelled(self.follow(task_id, &mut connection)).await.transpose()?;
            }
            let another = self.until(|now| now.proposed.iter().any(|id| !open.contains(id)).then_some(()));
            pause = match tokio::time::timeout(pause, another).await {
                Ok(_) => FIRST_PAUSE,
                Err(_) => (pause * 2).min(LONGEST_PAUSE),
            };
        }
        Ok(())
    }

    async fn follow(&self, task_id: &TaskId, connection: &mut Option<(Forge, Remote)>) -> Result<()> {
        let Some(duty) = self.duty(task_id).await? else { return Ok(()) };
        let Some(known) = duty.landing.as_ref().filter(|known| known.status == LandingStatus::PullRequest) else {
            return Ok(());
        };
        let looking =
            async { self.open(task_id, &duty, &self.stopping).await?.poll_pull_request(known, connection).await };
        let landing = match looking.await {
            Ok(landing) => Landing { unchecked: known.unchecked, ..landing },
            Err(cause) if matches!(cause.downcast_ref(), Some(Failure::Unavailable(_))) => return Ok(()),
            Err(cause) => {
                // The next poll reads the token anew.
                let cause = connection.take().map_or(format!("{cause:#}"), |(forge, _)| forge.describe(&cause));
                Landing { reason: Some(format!("Its pull request cannot be followed: {cause}.")), ..known.clone() }
            }
        };
        if landing != *known {
            self.report(task_id, landing.into()).await?;
        }
        Ok(())
    }
}
