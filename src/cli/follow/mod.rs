//! Following a goal, a plan or a task to its end, with the owner's decisions made in place.

mod board;
mod decisions;

use std::collections::HashSet;

use anyhow::{Result, bail};

use self::board::Board;
use super::{
    Session,
    asking::Keyboard,
    output,
    render::{self, section},
};
use crate::{
    config::serving,
    domain::{
        id::TaskId,
        jobs::landing::LandingStatus,
        spelling::short,
        tasks::{Status, TaskKind},
    },
    room::{Need, StatusReport},
    system::platform,
};

impl Session {
    pub(super) async fn follow(&self, id: &str, keyboard: Option<Keyboard>) -> Result<()> {
        let mut id = self.room.task(&self.owner, id, 0).await?.id().clone();
        let stopped = platform::stop_requested()?;
        self.room.start_following();
        if serving::running(&self.config.home).is_none() {
            output::warn("note: the room is not running on this home. `agent-bridge serve` runs it, and its workers.");
        }
        if self.out.is_json() {
            return tokio::select! { outcome = self.stream(id) => outcome, () = stopped => Ok(()) };
        }
        let ended = tokio::select! { ended = self.watch(&mut id, keyboard) => Some(ended), () = stopped => None };
        if let Some(Ok(())) = ended {
            return self.tell_ending(&id).await;
        }
        output::warn(&format!(
            "\nOnly the watching has stopped. `agent-bridge show {} --follow` comes back.",
            short(&id)
        ));
        ended.unwrap_or(Ok(()))
    }

    /// Returns once anything may have changed. A job's activity is no event, so that is within a second in any case.
    async fn course_after(&self, seen: &mut Option<i64>, id: &TaskId) -> Result<StatusReport> {
        if let Some(seen) = *seen {
            self.room.activity(seen, 1).await;
        }
        *seen = Some(self.room.newest_seq());
        Ok(self.room.status_report(&self.owner, id).await?)
    }

    /// For a program: a line of JSON for each change, until the work ends or needs the owner.
    async fn stream(&self, mut id: TaskId) -> Result<()> {
        let (mut seen, mut last) = (None, None);
        loop {
            let course = self.course_after(&mut seen, &id).await?;
            if last.as_ref() != Some(&course) {
                self.out.show(&course, |_| String::new())?;
            }
            match &course.sequel {
                Some(sequel) => (id, seen) = (sequel.clone(), None),
                None if course.is_over || !course.needs_you.is_empty() => return Ok(()),
                None => {}
            }
            last = Some(course);
        }
    }

    /// Returns once the work has ended. `id` moves on to each task in which it goes on.
    async fn watch(&self, id: &mut TaskId, mut keyboard: Option<Keyboard>) -> Result<()> {
        let (mut board, mut seen) = (Board::new(), None);
        let mut raised = HashSet::new();
        loop {
            let course = self.course_after(&mut seen, id).await?;
            board.show(&course)?;
            let is_new = |need: &&Need| !raised.contains(&(need.task_id.clone(), need.version));
            let may_ask = !course.is_over || (course.is_landing_blocked && keyboard.is_some());
            if let Some(sequel) = course.sequel {
                board.clear();
                let task = self.room.whole_task(&self.owner, id).await?;
                if let Some(reason) = task.landing_reason() {
                    output::say(&section("It cannot land as it is, so it is being repaired", Some(reason)))?;
                } else if task.kind == TaskKind::Goal {
                    output::say(&format!("\nIts plan is {}.", short(&sequel)))?;
                }
                (*id, seen) = (sequel, None);
            } else if let (Some(need), true) = (course.needs_you.iter().find(is_new), may_ask) {
                board.clear();
                raised.insert((need.task_id.clone(), need.version));
                self.raise(need, keyboard.as_mut()).await?;
                seen = None;
            } else if course.is_over {
                return Ok(());
            }
        }
    }

    /// Fails unless the work is done, and has landed if it was to.
    async fn tell_ending(&self, id: &TaskId) -> Result<()> {
        let task = self.room.whole_task(&self.owner, id).await?;
        let id = short(id);
        let ending = match (task.status, task.landing.as_deref()) {
            (Status::Completed, Some(landing)) if landing.status == LandingStatus::Blocked => {
                let reason = render::quote(task.landing_reason().unwrap_or_default());
                bail!("it is accepted, but has not landed:\n{}", reason.trim_end())
            }
            (Status::Completed, Some(landing)) => {
                let branch = self.room.directory().await?.project(task.project.as_deref().unwrap_or_default()).cloned();
                match (&landing.url, &landing.commit, branch) {
                    (Some(url), ..) => format!("Its pull request is {url}"),
                    (None, Some(commit), Some(project)) => {
                        format!("Landed on {} as {:.12}.", project.branch, &**commit)
                    }
                    _ => format!("It is {}.", landing.summary()),
                }
            }
            (Status::Completed, None) if task.has_diff() => {
                format!("It is done. `agent-bridge apply {id}` takes its change.")
            }
            (Status::Completed, None) => {
                format!("{}It is done, and changed no file.", section("Result", task.result.as_deref()))
            }
            (status, _) => bail!("it was {status}"),
        };
        output::say(&format!("\n{}", ending.trim_start()))
    }
}
