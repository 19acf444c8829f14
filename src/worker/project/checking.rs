//! Checking a task's commit, or a plan's steps merged with the branch, and saying whose fault a failure is.

use anyhow::Result;

use super::{
    DutyRun,
    commands::{CommandRunner, Ending},
    unrun_check,
};
use crate::{
    domain::{
        jobs::{
            changes::{Kind, ObjectId},
            check::{Check, CheckStatus, tests_among},
            duties::{Duty, DutyOutcome},
            revision::{Commits, RevisionId, Source},
        },
        spelling::short,
    },
    system::git::{self, Diff, Integrator, MissingCommit},
    worker::{WITHOUT_A_SANDBOX, checkout::branch, logbook::Logbook},
};

/// Rust keeps tests beside the code, so they are known by their lines and not by their files.
const INLINE_TEST: &str = r"#\[([a-z_]+::)?test|#\[ignore|#\[cfg\(test|(^|[^_a-z])assert(_eq|_ne)?!";

fn how_to_run_again(duty: &Duty) -> String {
    let command = if duty.landing.is_some() { "land" } else { "check" };
    format!("Once that is mended, `agent-bridge {command} {}` runs it again.", short(&duty.subject))
}

pub(super) fn could_not_run(why: String, duty: &Duty) -> DutyOutcome {
    unrun_check(CheckStatus::CouldNotRun, format!("The check could not run: {why}\n\n{}", how_to_run_again(duty)))
}

impl DutyRun<'_> {
    pub(super) async fn check_result(&self) -> Result<DutyOutcome> {
        let tip = self.repository.starting_point(Some(&self.duty.project)).await?;
        match &self.duty.exactly {
            Some(own) => self.check_commit(own, &tip).await,
            None => self.check_plan(&tip).await,
        }
    }

    async fn check_commit(&self, own: &RevisionId, tip: &ObjectId) -> Result<DutyOutcome> {
        let read_patch = |file| self.worker.room.read_patch(file);
        let mut integrator = Integrator::new(&self.repository, &self.duty.work, &read_patch).await?;
        let revision = self.duty.work.get(own)?;
        let (mut change, is_new) = match (integrator.under_review(revision, tip).await, &revision.source) {
            (Err(cause), Source::Named(commit)) if cause.is::<MissingCommit>() => {
                let mut outcome = unrun_check(CheckStatus::Failed, format!("{cause:#}. Then report again."));
                if let Some(check) = &mut outcome.check {
                    check.commit = Some(commit.clone());
                }
                return Ok(outcome);
            }
            (found, _) => found?,
        };
        // Such a job's base has conflict markers, so it says nothing of who broke what.
        if let Source::Job { origin, resolves_conflicts: true, .. } = &revision.source {
            change.base = origin.clone();
        }
        let mut outcome = self.check(&change, tip).await?;
        if let Some(check) = &mut outcome.check {
            check.is_on_branch = !is_new;
        }
        Ok(outcome)
    }

    async fn check_plan(&self, tip: &ObjectId) -> Result<DutyOutcome> {
        let merged = match self.merge_onto(tip).await? {
            Ok(merged) => merged,
            Err(conflict) => return Ok(conflict),
        };
        if merged.commit != *tip {
            self.repository.import_commit(&merged.commit, tip).await?;
            let previous = self.duty.merges.iter().find(|merge| merge.task == self.duty.subject);
            let previous = previous.and_then(|merge| merge.commit.as_ref());
            branch::publish(&self.repository.without_quarantine(), &self.duty.subject, previous, &merged.commit)
                .await?;
        }
        Ok(DutyOutcome { merged: Some(merged.clone()), ..self.check(&merged, tip).await? })
    }

    /// Returns all of the work as one commit on `tip`, or else a failed check that lists the conflicts.
    pub(super) async fn merge_onto(&self, tip: &ObjectId) -> Result<Result<Commits, DutyOutcome>> {
        let Duty { work, subject, description, project, .. } = self.duty;
        let read_patch = |file| self.worker.room.read_patch(file);
        let merge = Integrator::new(&self.repository, work, &read_patch).await?.unlanded_onto(tip).await?;
        if !merge.conflicts.is_empty() {
            let conflicts = merge.list_conflicts();
            let output = format!("The work conflicts with {}, or within itself:\n{conflicts}", project.branch);
            return Ok(Err(unrun_check(CheckStatus::Failed, output)));
        }
        let tree = self.repository.tree_of(&merge.commit).await?;
        let commit = self.repository.commit_work(subject, &description.title, tip, &tree).await?;
        Ok(Ok(Commits { base: tip.clone(), commit }))
    }

    /// Runs the project's check on a change, and on its base if that fails. The outcome is empty if the project has no
    /// check. `trusted` is the owner's commit.
    pub(super) async fn check(&self, change: &Commits, trusted: &ObjectId) -> Result<DutyOutcome> {
        let name = &self.duty.project.name;
        let Some(command) = &self.file.check else {
            let why =
                format!("this home has no command for it. Run `agent-bridge project set {name} --check COMMAND`.");
            return Ok(if self.duty.project.is_checked {
                could_not_run(why, self.duty)
            } else {
                DutyOutcome::default()
            });
        };
        let sandbox = match self.file.grants.is_unconfined() {
            true => None,
            false => match self.host.sandbox().await? {
                Ok(sandbox) => Some(sandbox),
                Err(why) => {
                    let why = format!("nothing here can confine it, since {why}. {WITHOUT_A_SANDBOX}");
                    return Ok(could_not_run(why, self.duty));
                }
            },
        };
        let _turn = self.worker.checkout.lock().await;
        let logbook = Logbook::new(&self.host, &self.duty.subject);
        let runner = CommandRunner {
            project: &self.duty.project,
            file: &self.file,
            repository: &self.repository,
            host: &self.host,
            journal: &self.worker.journal,
            sandbox: sandbox.as_ref(),
            logbook: &logbook,
            stop: &self.stop,
        };
        let running = async {
            let room = &self.worker.room;
            let (run, unsent) = logbook.send_during(room, runner.run(command, &change.commit, trusted, false)).await;
            room.append_log(&unsent).await?;
            run
        };
        let (run, tests_changed) = tokio::try_join!(running, self.tests_changed(change))?;
        let mut check = Check {
            status: CheckStatus::Passed,
            commit: Some(change.commit.clone()),
            exit_code: run.exit_code,
            duration_ms: run.duration_ms,
            tests_changed,
            ..Check::default()
        };
        let mut output = None;
        if run.ending != Ending::Passed {
            // What the base prints is no part of this change's log.
            let unlogged = CommandRunner { logbook: &Logbook::new(&self.host, &self.duty.subject), ..runner };
            check.base_fails = change.base == change.commit
                || unlogged.run(command, &change.base, trusted, true).await?.ending != Ending::Passed;
            let is_the_authors = run.ending == Ending::Failed || !check.base_fails;
            check.status = if is_the_authors { CheckStatus::Failed } else { CheckStatus::CouldNotRun };
            let mut text = run.headline(&self.file);
            if check.base_fails {
                text += &format!(" It does not pass without this change either, at {:.12}.", &*change.base);
                text += &run.advice;
            }
            if !is_the_authors {
                let option = run.ending.option();
                text += &format!("\n\nSee `agent-bridge project set {name} {option}`. {}", how_to_run_again(self.duty));
            }
            output = Some(format!("{text}\n\n{}", run.log.excerpt()));
        }
        Ok(DutyOutcome { check: Some(check), output, ..DutyOutcome::default() })
    }

    async fn tests_changed(&self, Commits { base, commit }: &Commits) -> Result<Vec<String>> {
        let changes = Diff::between(&self.repository, base, commit).await?.changes;
        let commands = Vec::from_iter(self.file.prepare.iter().chain(&self.file.check).cloned()).join("\n");
        let mut paths = tests_among(&changes, &commands);
        if changes.iter().any(|change| change.change != Kind::Added && change.path.ends_with(".rs")) {
            let search = ["diff-tree", "-r", "-z", "--name-only", "--text", "--no-textconv", "--diff-filter=MD", "-G"];
            let found =
                self.repository.git().args(search).args([INLINE_TEST, base, commit, "--", "*.rs"]).paths().await?;
            paths.extend(found.iter().map(|path| git::show(path)));
        }
        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}
