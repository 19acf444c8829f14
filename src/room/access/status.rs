//! Who is in the room, when each was last seen, and how the tasks stand.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use serde::Serialize;
use strum::VariantArray;

use crate::{
    domain::{
        access::{
            identity::{Caller, Class, Identity},
            pause::{Cause, Pause},
            policy::Action,
            terms::{Sees, Terms},
        },
        error::Result,
        id::GrantId,
        jobs::run::{Fitness, Readiness},
        projects::{Project, Scope},
        tasks::{Status, Task},
        time::Time,
    },
    room::Room,
    store::Chores,
    system::clock,
};

/// How far the stored last-seen time of a busy agent may lag.
const PRECISION: Duration = Duration::from_secs(15);

/// A running worker calls at least once a minute.
const SILENCE: Duration = Duration::from_secs(100);

#[derive(Default)]
pub struct Sightings {
    latest: HashMap<String, Time>,
    saved: HashMap<String, Time>,
    /// The grants that have been used since they were last saved.
    grants: HashMap<GrantId, Time>,
}

/// Whether an identity is paused now.
#[derive(Serialize)]
pub struct Rest {
    pub paused: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_until: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause_reason: Option<Cause>,
}

impl From<Option<Pause>> for Rest {
    fn from(pause: Option<Pause>) -> Self {
        Self {
            paused: pause.is_some(),
            paused_until: pause.and_then(|pause| pause.until),
            pause_reason: pause.map(|pause| pause.cause),
        }
    }
}

impl Rest {
    /// Describes the pause for people, in this machine's time zone.
    pub fn describe(&self) -> Option<String> {
        let why = match self.pause_reason? {
            Cause::Quota => "out of quota",
            Cause::Budget => "over its daily budget",
            Cause::Owner => "by you",
        };
        let until = self.paused_until.map(|end| clock::local(end).strftime(" until %b %-d %H:%M").to_string());
        Some(format!("paused ({why}){}", until.unwrap_or_default()))
    }
}

#[derive(Serialize)]
pub struct You {
    #[serde(flatten)]
    caller: Caller,
    #[serde(flatten)]
    rest: Rest,
}

#[derive(Serialize)]
pub struct AgentView {
    #[serde(flatten)]
    pub identity: Identity,
    #[serde(flatten)]
    pub terms: Terms,
    #[serde(flatten)]
    pub rest: Rest,
    pub last_seen: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<bool>,
    #[serde(flatten)]
    pub worker: Option<Readiness>,
    /// The projects that a worker serves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<String>,
    /// For the owner alone: the folder of a worker with a root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
}

impl AgentView {
    /// Lists the agent's terms for people, and whether it is paused.
    pub fn duties(&self) -> Vec<String> {
        let terms = &self.terms;
        let wait = humantime::format_duration(terms.cover_after());
        let duties = [
            (!self.projects.is_empty()).then(|| format!("serves {}", self.projects.join(" and "))),
            self.root.as_ref().map(|root| format!("in {root}")),
            (!terms.covers.is_empty()).then(|| format!("covers {} after {wait}", terms.covers.join(" and "))),
            terms.answers_mentions.then(|| "answers mentions".into()),
            (terms.sees == Sees::All).then(|| "sees all tasks".into()),
            terms.daily_jobs.map(|most| format!("{most} jobs a day")),
            terms.daily_tokens.map(|most| format!("{most} tokens a day")),
            self.rest.describe(),
        ];
        duties.into_iter().flatten().collect()
    }

    /// It has never run, has stopped, or has gone silent.
    pub fn is_absent_worker(&self) -> bool {
        self.identity.is_worker() && self.worker.as_ref().is_none_or(|worker| worker.readiness == Fitness::Offline)
    }

    /// Describes the worker for people, such as `codex: not signed in`.
    pub fn worker_state(&self) -> Option<String> {
        self.worker
            .as_ref()
            .map(|worker| format!("{}: {}", worker.backend, <&str>::from(worker.readiness).replace('_', " ")))
    }
}

#[derive(Serialize)]
pub struct RoomStatus {
    pub you: You,
    /// The whole room is paused.
    pub paused: bool,
    pub version: &'static str,
    /// How many of the tasks that the caller may see have each status.
    pub tasks: BTreeMap<Status, i64>,
    pub roles: Vec<String>,
    /// The projects, without their notes, which come with each claim.
    pub projects: Vec<Project>,
    pub agents: Vec<AgentView>,
}

/// What keeps a worker from a task, to follow its name. `workers` are from [`Room::workers`].
pub(in crate::room) fn obstacle(workers: &[AgentView], name: &str, task: &Task) -> Option<String> {
    let worker = workers.iter().find(|worker| worker.identity.name == name)?;
    match &task.project {
        _ if worker.is_absent_worker() => Some("is not running".into()),
        _ if !task.is_for_a_role() => None,
        Some(project) if !worker.projects.contains(project) => Some(format!("does not serve the project {project}")),
        None if worker.root.is_none() => Some("takes only tasks that have a project".into()),
        Some(_) | None => None,
    }
}

pub(in crate::room) fn has_lost_its_worker(task: &Task, workers: &[AgentView]) -> bool {
    workers.iter().any(|worker| task.holder() == Some(&worker.identity.name) && worker.is_absent_worker())
}

/// Returns the identity's own pause. A pause that is stored on the owner is the room's.
fn own_pause(identity: &Identity) -> Option<Pause> {
    if identity.class == Class::Owner { None } else { identity.pause_at(clock::now()) }
}

impl Room {
    pub fn saw(&self, caller: &Caller) {
        let now = clock::now();
        let mut sightings = self.sightings.lock();
        let previous = sightings.latest.insert(caller.name.clone(), now);
        if let Some(access) = &caller.access {
            sightings.grants.insert(access.grant_id.clone(), now);
        }
        let saved = sightings.saved.get(&caller.name).copied();
        // The upkeep has no reason to look again while all that it knows of is saved.
        if previous == saved || saved.is_none_or(|saved| now.since(saved) >= PRECISION) {
            self.store.wake_upkeep();
        }
    }

    /// Says when to look again, if some were too fresh to save.
    pub(in crate::room) async fn save_sightings(&self) -> Result<Option<Duration>> {
        self.save_due_sightings().await?;
        let Sightings { latest, saved, .. } = &*self.sightings.lock();
        Ok(latest.iter().any(|(name, seen)| saved.get(name) != Some(seen)).then_some(PRECISION))
    }

    async fn save_due_sightings(&self) -> Result<()> {
        let mut chores = Chores::default();
        let mut due = Vec::new();
        {
            let Sightings { latest, saved, grants } = &mut *self.sightings.lock();
            for (name, seen) in latest.iter() {
                if saved.get(name).is_none_or(|saved| seen > saved && clock::now().since(*saved) >= PRECISION) {
                    chores.saw(name, *seen);
                    due.push((name.clone(), *seen));
                }
            }
            if due.is_empty() {
                return Ok(());
            }
            for (grant, used) in grants.drain() {
                chores.saw_grant(&grant, used);
            }
        }
        self.store.do_chores(chores).await?;
        self.sightings.lock().saved.extend(due);
        Ok(())
    }

    /// Empty, and without a query, in a room that has none.
    pub(in crate::room) async fn workers(&self) -> Result<Vec<AgentView>> {
        if !self.store.directory().identities.iter().any(Identity::is_worker) {
            return Ok(Vec::new());
        }
        let mut agents = self.agents(&Caller::owner()).await?;
        agents.retain(|agent| agent.identity.is_worker());
        Ok(agents)
    }

    pub async fn agents(&self, caller: &Caller) -> Result<Vec<AgentView>> {
        self.authorize(caller, Action::Read).await?;
        let directory = self.directory().await?;
        let mut stored = self.store.presence().await?;
        let projects = self.store.projects().await?;
        let latest = &self.sightings.lock().latest;
        let view = |identity: &Identity| {
            let presence = stored.remove(&identity.name).unwrap_or_default();
            let last_seen = latest.get(&identity.name).copied().max(presence.last_seen);
            let is_silent = identity.revoked || last_seen.is_none_or(|seen| clock::now().since(seen) > SILENCE);
            let worker = presence.readiness.map(|reported| match is_silent {
                true => Readiness { readiness: Fitness::Offline, detail: None, ..reported },
                false => reported,
            });
            let ready = worker.as_ref().is_some_and(|worker| worker.readiness == Fitness::Ready);
            let served = presence.scope.as_ref().map(|scope| scope.served(&projects)).unwrap_or_default().into_iter();
            AgentView {
                terms: identity.terms.clone(),
                rest: own_pause(identity).into(),
                last_seen,
                ready: (identity.class == Class::Worker).then_some(ready),
                worker,
                projects: served.map(|project| project.name.clone()).collect(),
                root: match presence.scope {
                    Some(Scope::Root { folder, .. }) if caller.is_owner() => Some(folder),
                    _ => None,
                },
                identity: identity.clone(),
            }
        };
        Ok(directory.identities.iter().filter(|identity| identity.class != Class::Project).map(view).collect())
    }

    pub async fn status(&self, caller: &Caller) -> Result<RoomStatus> {
        let mut agents = self.agents(caller).await?;
        agents.retain(|agent| !agent.identity.revoked);
        let mut tasks: BTreeMap<_, _> = Status::VARIANTS.iter().map(|status| (*status, 0)).collect();
        tasks.extend(self.store.task_counts(caller).await?);
        let projects = self.store.projects().await?.into_iter();
        let directory = self.store.directory();
        Ok(RoomStatus {
            you: You { caller: caller.clone(), rest: directory.get(&caller.name).and_then(own_pause).into() },
            paused: directory.room_pause(clock::now()).is_some(),
            version: crate::VERSION,
            tasks,
            roles: directory.roles.clone(),
            projects: projects.map(|project| Project { notes: None, ..project }).collect(),
            agents,
        })
    }
}
