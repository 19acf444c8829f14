//! Who is in the room, when each was last seen, and how the tasks stand.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use serde::Serialize;
use strum::VariantArray;

use super::Room;
use crate::{
    clock,
    domain::{
        error::Result,
        identity::{Caller, Identity},
        policy::Action,
        task::Status,
        time::Time,
    },
    store::{Chores, lock},
};

/// How far the stored last-seen time of a busy agent may lag.
const PRECISION: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Sightings {
    latest: HashMap<String, Time>,
    saved: HashMap<String, Time>,
}

#[derive(Serialize)]
pub struct AgentView {
    #[serde(flatten)]
    pub identity: Identity,
    pub last_seen: Option<Time>,
}

#[derive(Serialize)]
pub struct RoomStatus {
    pub you: Caller,
    pub version: &'static str,
    /// How many of the tasks that the caller may see have each status.
    pub tasks: BTreeMap<Status, i64>,
    pub roles: Vec<String>,
    pub agents: Vec<AgentView>,
}

impl Room {
    pub fn saw(&self, caller: &Caller) {
        lock(&self.sightings).latest.insert(caller.name.clone(), clock::now());
    }

    pub(super) async fn save_sightings(&self) -> Result<()> {
        let due: Vec<(String, Time)> = {
            let Sightings { latest, saved } = &*lock(&self.sightings);
            let is_due = |name: &str, seen: Time| {
                saved.get(name).is_none_or(|saved| seen > *saved && clock::now().since(*saved) >= PRECISION)
            };
            latest
                .iter()
                .filter(|(name, seen)| is_due(name, **seen))
                .map(|(name, seen)| (name.clone(), *seen))
                .collect()
        };
        if !due.is_empty() {
            let mut chores = Chores::default();
            due.iter().for_each(|(name, seen)| chores.saw(name, *seen));
            self.store.do_chores(chores).await?;
            lock(&self.sightings).saved.extend(due);
        }
        Ok(())
    }

    pub async fn agents(&self, caller: &Caller) -> Result<Vec<AgentView>> {
        self.authorize(caller, Action::Read).await?;
        let (directory, stored) = (self.directory().await?, self.store.last_seen().await?);
        let latest = &lock(&self.sightings).latest;
        let view = |identity: &Identity| AgentView {
            last_seen: latest.get(&identity.name).max(stored.get(&identity.name)).copied(),
            identity: identity.clone(),
        };
        Ok(directory.identities.iter().map(view).collect())
    }

    pub async fn status(&self, caller: &Caller) -> Result<RoomStatus> {
        let mut agents = self.agents(caller).await?;
        agents.retain(|agent| !agent.identity.revoked);
        let mut tasks: BTreeMap<_, _> = Status::VARIANTS.iter().map(|status| (*status, 0)).collect();
        tasks.extend(self.store.task_counts(caller).await?);
        Ok(RoomStatus {
            you: caller.clone(),
            version: crate::VERSION,
            tasks,
            roles: self.store.directory().roles.clone(),
            agents,
        })
    }
}
