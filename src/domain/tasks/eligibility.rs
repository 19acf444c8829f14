//! Who can take a task that is free: which covers' turn has come, and whether anybody can at all.
//!
//! The answer is kept in the task's state, so that inboxes follow from the log alone.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Dependencies, Status, Task, TaskKind};
use crate::domain::{
    access::{
        directory::Directory,
        identity::{Assignee, Identity},
        pause::{Cause, Pause},
    },
    is_default,
    time::Time,
    words,
};

words! {
    /// Why nobody can take a task.
    pub enum Hold {
        /// Everyone who might is revoked, or did the work under review.
        NoTaker,
        Paused,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Eligibility {
    /// The workers that may take it now in the role's place.
    #[serde(skip_serializing_if = "is_default")]
    pub covers: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub hold: Option<Hold>,
    /// When a pause ends, or a cover's turn comes.
    #[serde(skip_serializing_if = "is_default")]
    pub recheck_at: Option<Time>,
}

impl Task {
    pub(super) fn eligibility_at(&self, directory: &Directory, now: Time) -> Eligibility {
        if self.is_duty() {
            return self.eligibility_of_duty(now);
        }
        let mut eligibility = Eligibility::default();
        let is_free = self.status == Status::Queued || self.is_stalled(now);
        if !is_free || self.dependencies != Dependencies::Met {
            return eligibility;
        }
        let mut changes = Vec::new();
        eligibility.hold = Some(Hold::NoTaker);
        for taker in self.takers(directory) {
            let pause = self.pause_of(taker, directory, now).map(|pause| pause.until);
            if let Some(until) = pause.or(self.awaited_by(taker, now).map(|(_, until)| Some(until))) {
                eligibility.hold = eligibility.hold.and(Some(Hold::Paused));
                changes.extend(until);
                continue;
            }
            eligibility.hold = None;
            if taker.is_worker() && self.is_for_a_role() {
                match self.turn_of(taker, directory, now) {
                    turn if turn <= now => drop(eligibility.covers.insert(taker.name.clone())),
                    turn => changes.push(turn),
                }
            }
        }
        eligibility.recheck_at = changes.into_iter().min();
        eligibility
    }

    fn takers<'a>(&'a self, directory: &'a Directory) -> impl Iterator<Item = &'a Identity> {
        directory
            .identities
            .iter()
            .filter(|agent| agent.may_take(&self.assigned_to) && !self.barred.contains(&agent.name))
    }

    /// Returns the pause that keeps this agent from starting the task, if there is one.
    pub(super) fn pause_of(&self, agent: &Identity, directory: &Directory, now: Time) -> Option<Pause> {
        let of_room = if agent.is_worker() { directory.room_pause(now) } else { None };
        // A consultation is short, and shows whether the quota is back.
        let own =
            agent.pause_at(now).filter(|pause| pause.cause != Cause::Quota || self.kind() != TaskKind::Consultation);
        of_room.or(own)
    }

    /// Returns the time from which a cover may take the task.
    fn turn_of(&self, cover: &Identity, directory: &Directory, now: Time) -> Time {
        let is_away = |agent: &Identity| agent.revoked || agent.pause_at(now).is_some();
        let mut bound =
            directory.identities.iter().filter(|agent| agent.role.as_deref() == Some(self.assigned_to.name()));
        let last_holder = self.handed_back_by.as_ref().and_then(|name| directory.get(name));
        // What a cover hands back has waited for the role's own agents once already.
        let was_given_up = last_holder.is_some_and(|holder| is_away(holder) || holder.is_worker());
        let is_of_authors_provider = |agent: &Identity| self.shares_provider_with_author(agent, directory);
        let is_second_choice = |agent: &Identity| is_of_authors_provider(agent) && !is_of_authors_provider(cover);
        if self.is_stalled(now)
            || was_given_up
            || bound.all(|agent| is_away(agent) || self.barred.contains(&agent.name) || is_second_choice(agent))
        {
            return now;
        }
        self.claimable_since.unwrap_or(self.updated_at).min(now).plus(cover.terms.cover_after())
    }

    /// Says whether the agent has the same provider as an author of the work under review, and so may have the same
    /// blind spots.
    pub fn shares_provider_with_author(&self, agent: &Identity, directory: &Directory) -> bool {
        self.barred.iter().filter_map(|name| directory.get(name)).any(|author| author.provider == agent.provider)
    }

    /// Says why a queued task has not started. `obstacle` says what keeps a worker from taking it.
    pub fn waiting_for(
        &self,
        directory: &Directory,
        now: Time,
        obstacle: impl Fn(&str) -> Option<String>,
    ) -> Option<String> {
        match (self.status, self.dependencies) {
            _ if self.is_duty() => return None,
            (Status::Queued, Dependencies::Met) => {}
            (Status::Queued, Dependencies::Waiting) => return Some("its dependencies to complete".into()),
            (Status::Queued, Dependencies::Broken) => return Some("the owner: a dependency cannot complete".into()),
            _ => return self.how_to_get_it_attended(),
        }
        let mut reasons = vec![match (self.eligibility_at(directory, now).hold, &self.assigned_to) {
            (Some(Hold::NoTaker), _) => format!("the owner: {}", self.why_nobody_can_take_it()),
            (Some(Hold::Paused), _) => "a pause to end".into(),
            (None, Assignee::Identity(name)) => format!("{name} to claim it"),
            (None, Assignee::Role(role)) => format!("an agent to claim it as {role}"),
            (None, Assignee::Anyone) => "an agent to claim it".into(),
        }];
        for taker in self.takers(directory) {
            let name = &taker.name;
            let turn = self.turn_of(taker, directory, now);
            match self.pause_of(taker, directory, now) {
                Some(_) if taker.is_worker() && directory.room_pause(now).is_some() => {
                    reasons.push("the room is paused".into())
                }
                Some(pause) => reasons.push(format!("{name} is {pause}")),
                None if !taker.is_worker() => {}
                None if let Some(obstacle) = obstacle(name) => reasons.push(format!("the worker {name} {obstacle}")),
                None if let Some((worker, _)) = self.awaited_by(taker, now) => {
                    reasons.push(format!("{worker} is handing in its half-done work"))
                }
                None if self.is_for_a_role() && now < turn => reasons.push(format!("{name} covers it from {turn}")),
                None => {}
            }
        }
        reasons.dedup();
        Some(reasons.join("; "))
    }

    pub fn why_nobody_can_take_it(&self) -> String {
        let assignee = self.assigned_to.name();
        match self.kind() {
            TaskKind::Review => format!("whoever could review it as {assignee} did the work, or is revoked"),
            _ => format!("no agent that is not revoked can take a task for {assignee}"),
        }
    }
}
