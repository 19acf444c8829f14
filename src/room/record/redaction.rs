//! Redacting a record, and finishing what a redaction still owes.

use std::{collections::BTreeSet, path::PathBuf};

use super::copies;
use crate::{
    domain::{
        access::{
            identity::{Caller, Identity},
            policy::Action,
        },
        error::{Error, Result, error},
        id::{CheckpointId, ClientId, CommentId, FileId, TaskId, TopicId},
        jobs::run::Readiness,
        record::redaction::{Elsewhere, Redactable, Redaction, Remnant},
        tasks::{
            Task,
            inbox::{Reason, Recipient},
        },
        text::REDACTED,
    },
    room::Room,
    store::{Chores, Tx},
};

/// A record that no reply shows any more, and where its text still is.
pub struct Redacted {
    pub record: Redaction,
    /// The records into which the room had copied its text, which were redacted with it.
    pub copies: Vec<Redaction>,
    /// The copies of the whole room from before an upgrade.
    pub deleted_files: Vec<PathBuf>,
    /// Why the text is still in the database's files, if it is.
    pub unscrubbed: Option<Error>,
    pub remnants: Vec<Remnant>,
    pub elsewhere: BTreeSet<Elsewhere>,
}

/// The workers that have held the task in any of these states.
fn workers_of<'a>(states: &'a [Task], tx: &Tx) -> BTreeSet<&'a String> {
    let holders = states.iter().flat_map(|task| task.holders.keys());
    holders.filter(|name| tx.directory.get(name).is_some_and(Identity::is_worker)).collect()
}

async fn find(tx: &Tx, caller: &Caller, kind: Redactable, id: &str) -> Result<Redaction> {
    let missing = || error!(NotFound, "no {kind} has that id. `agent-bridge search` shows ids.");
    let number = || id.parse::<i64>().map_err(|_| missing());
    Ok(match kind {
        Redactable::Comment => Redaction::Comment(tx.comment(CommentId(number()?)).await?.ok_or_else(missing)?),
        Redactable::Task => Redaction::Task(tx.task(caller, &TaskId::prefix(id)?).await?.id),
        Redactable::Checkpoint => {
            Redaction::Checkpoint(tx.checkpoint(CheckpointId(number()?)).await?.ok_or_else(missing)?)
        }
        Redactable::Topic => Redaction::Topic(tx.topic(&TopicId::prefix(id)?).await?),
        Redactable::File => {
            let id = FileId::prefix(id)?;
            Redaction::File(id.only(tx.files_matching(&id).await?)?.id)
        }
        Redactable::Schedule if tx.has_logged_schedule(id).await? => Redaction::Schedule(id.into()),
        Redactable::Schedule => {
            return Err(error!(NotFound, "no schedule has had that name. `agent-bridge schedule list` shows them."));
        }
        Redactable::Project if tx.has_logged_project(id).await? => Redaction::Project(id.into()),
        Redactable::Project => {
            return Err(error!(NotFound, "no project has had that name. `agent-bridge project list` shows them."));
        }
        Redactable::Role => Redaction::Role(tx.directory.role_or_removed(id)?.into()),
        Redactable::Agent => Redaction::Agent(tx.directory.identity(id)?.name.clone()),
        Redactable::Client => Redaction::Client(tx.logged_client(&ClientId::prefix(id)?).await?),
    })
}

impl Room {
    /// Replaces a record's text with a marker. Repeating it is safe.
    pub async fn redact(&self, caller: &Caller, kind: Redactable, id: &str) -> Result<Redacted> {
        let id = id.trim().to_owned();
        let mut deleted_files = self.location().copies_before_upgrades();
        let redacting = self.write(caller, Action::Administer, move |tx, caller| async move {
            let record = find(&tx, &caller, kind, &id).await?;
            let copies = copies::of(&tx, &record).await?;
            let mut change = tx.change();
            let mut elsewhere = BTreeSet::new();
            let mut workers = BTreeSet::new();
            for redaction in [&record].into_iter().chain(&copies) {
                let mut draft = redaction.draft(&caller.name, tx.now);
                if let Redaction::Task(id) = redaction {
                    let states: Vec<Task> = tx.task_events(id, None).await?.iter().filter_map(Task::after).collect();
                    let told = workers_of(&states, &tx);
                    draft =
                        draft.audience(told.iter().map(|name| (Recipient::identity(name), Reason::Redacted)).collect());
                    workers.extend(told.into_iter().cloned());
                    elsewhere.extend(states.into_iter().flat_map(Elsewhere::named_in));
                }
                change.redact(&tx, draft, redaction);
            }
            Ok(change.yielding((record, copies, elsewhere, workers)))
        });
        let (record, copies, elsewhere, workers) = redacting.await?;
        let scrubbing = async {
            self.forget_obstacles(&workers).await?;
            self.store.scrub().await
        };
        let unscrubbed = scrubbing.await.err();
        deleted_files.retain(|file| !file.exists());
        let mut remnants = Vec::new();
        if let Redaction::Task(id) = &record {
            remnants.extend(self.store.task_events(id, None).await?.iter().filter_map(Remnant::in_event));
        }
        Ok(Redacted { record, copies, deleted_files, unscrubbed, remnants, elsewhere })
    }

    /// A worker's readiness may repeat the failure of a job. It reports again what is still so.
    async fn forget_obstacles(&self, workers: &BTreeSet<String>) -> Result<()> {
        for (name, presence) in self.store.presence().await? {
            if let Some(readiness) =
                presence.readiness.filter(|known| known.detail.is_some() && workers.contains(&name))
            {
                let mut chores = Chores::default();
                chores.set_readiness(&name, &Readiness { detail: Some(REDACTED.into()), ..readiness });
                self.store.do_chores(chores).await?;
            }
        }
        Ok(())
    }

    /// Whether redacted text may still be in the database's files.
    pub async fn is_scrub_owed(&self, caller: &Caller) -> Result<bool> {
        self.authorize(caller, Action::Administer).await?;
        self.store.is_scrub_owed().await
    }
}
