//! Attaching and reading files, and the patches of workers' jobs.

use std::time::Duration;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{
    domain::{
        access::{
            identity::{Caller, Class},
            policy::{self, Action, Attempt, Object},
            token,
        },
        error::{Code, Result, error, refuse},
        id::{FileId, TaskId, TopicId},
        record::event::Kind,
        talk::{
            file::{self, File, Place},
            topic::TopicStatus,
        },
        tasks::{Status, Task},
        text::Screen,
        time::Time,
    },
    room::{Room, tasks::queue::flow},
    store::{CHUNK, Chores, Db, Outcome},
    system::clock,
};

/// An upload that has had no event for this long was cut off.
const LONGEST_UPLOAD: Duration = Duration::from_hours(1);
const CHUNKS_PER_WRITE: usize = 4;

/// Where a file goes, and under what name.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Upload {
    pub task_id: Option<String>,
    pub topic_id: Option<String>,
    pub name: String,
    /// For a worker's run to name.
    pub patch: bool,
}

impl Upload {
    fn attempt(&self) -> Attempt {
        let action = if self.patch { Action::ReportRun } else { Action::AttachFile };
        match &self.task_id {
            Some(id) => action.on(Kind::Task, id.as_str()),
            None => action.on(Kind::Topic, self.topic_id.as_deref()),
        }
    }

    /// The place, if the caller may attach to it now, and its task.
    async fn place(&self, db: &Db, caller: &Caller) -> Result<(Place, Option<Task>)> {
        let (place, task) = match (&self.task_id, &self.topic_id) {
            (Some(id), None) => {
                let task = db.task(caller, &TaskId::prefix(id)?).await?;
                if self.patch && task.cut_off.as_ref().is_some_and(|job| job.worker == caller.name) {
                    return Ok((Place::Task(task.id.clone()), None));
                }
                policy::check(caller, Action::AttachFile, Object::Task(&task))?;
                task.check_not_passed_on()?;
                if task.extends.is_some() {
                    refuse!(Conflict, "these steps are to join another plan. Attach the file to that, or to a step.");
                }
                // What is approved must be what the owner or the reviewer saw.
                let is_open = matches!(task.status, Status::PendingApproval | Status::Claimed | Status::NeedsInput);
                if !caller.is_owner() && !is_open {
                    refuse!(
                        Conflict,
                        "this task is {}, so it takes no more files. Attach before you report.",
                        task.status
                    );
                }
                (Place::Task(task.id.clone()), Some(task))
            }
            (None, Some(id)) if !self.patch => {
                let topic = db.topic(&TopicId::prefix(id)?).await?;
                if topic.status == TopicStatus::Closed {
                    refuse!(Conflict, "this topic is closed. Start a new one with open_topic.");
                }
                (Place::Topic(topic.id), None)
            }
            _ => refuse!(InvalidArgument, "give either `task_id` or `topic_id`."),
        };
        if !self.patch && db.attachments(place.id()).await?.len() as i64 >= file::MOST {
            refuse!(TooLarge, "it has {} files, which is the limit. Use a new topic.", file::MOST);
        }
        Ok((place, task))
    }
}

/// Whether the stored bytes are those that the file's event speaks of.
pub(in crate::room) async fn is_intact(db: &Db, file: &File) -> Result<bool> {
    let mut hasher = Sha256::new();
    for position in 0.. {
        match db.chunk(&file.id, position).await {
            Ok(Some(chunk)) => hasher.update(chunk),
            Ok(None) => break,
            Err(damage) if damage.code == Code::Internal => return Ok(false),
            Err(cause) => return Err(cause),
        }
    }
    Ok(file.sha256.as_ref().is_none_or(|expected| *expected == hex::encode(hasher.finalize())))
}

/// A log whose bytes are stored. If no event comes to name it, the upkeep removes them.
pub(in crate::room) struct StoredLog {
    pub id: FileId,
    bytes: usize,
    sha256: String,
}

impl StoredLog {
    pub fn as_file(&self, name: &str, caller: &Caller, place: Place, now: Time) -> File {
        File {
            id: self.id.clone(),
            name: name.into(),
            media_type: file::TEXT.into(),
            bytes: self.bytes,
            sha256: Some(self.sha256.clone()),
            actor: caller.name.clone(),
            created_at: now,
            place,
            is_patch: true,
        }
    }
}

impl Room {
    /// `masked` holds no secret.
    pub(in crate::room) async fn store_log(&self, masked: String) -> Result<StoredLog> {
        let log = StoredLog { id: FileId::generate(), bytes: masked.len(), sha256: token::sha256(&masked) };
        self.store_chunks(&log.id, masked.into()).await?;
        Ok(log)
    }

    /// Refuses what can be refused before a byte is read.
    pub async fn admit_upload(&self, caller: &Caller, upload: &Upload) -> Result<()> {
        self.authorize(caller, upload.attempt()).await?;
        file::name(&upload.name, &Screen(&self.store.directory()))?;
        self.audited(caller, upload.attempt(), upload.place(&self.store, caller).await).await.map(drop)
    }

    pub async fn attach(&self, caller: &Caller, upload: Upload, content: Vec<u8>) -> Result<File> {
        self.admit_upload(caller, &upload).await?;
        let directory = self.store.directory();
        let name = file::name(&upload.name, &Screen(&directory))?;
        let inspected = tokio::task::block_in_place(|| file::inspect(&content, upload.patch, &directory))?;
        let id = FileId::generate();
        let bytes = content.len();
        let attaching = async {
            self.store_chunks(&id, content).await?;
            let id = id.clone();
            self.write(caller, upload.attempt(), move |tx, caller| async move {
                let (place, task) = upload.place(&tx, &caller).await?;
                let file = File {
                    id,
                    name,
                    media_type: inspected.media_type.into(),
                    bytes,
                    sha256: Some(inspected.sha256),
                    actor: caller.name.clone(),
                    created_at: tx.now,
                    place,
                    is_patch: upload.patch,
                };
                // A client sends a broken request again.
                let is_twin =
                    |other: &File| other.sha256 == file.sha256 && other.name == file.name && other.actor == file.actor;
                let others = if file.is_patch {
                    tx.patches(file.place.id()).await?
                } else {
                    tx.attachments(file.place.id()).await?
                };
                if let Some(twin) = others.into_iter().find(is_twin) {
                    return Ok(Outcome::unchanged(twin));
                }
                let mut change = tx.change();
                change.attach_file(&file);
                let mut flow = flow(&tx, &change);
                if let Some(proposal) = task.filter(|task| task.status == Status::PendingApproval) {
                    flow.advance(&proposal, |proposal, at| Some(proposal.amend(&caller.name, at)));
                }
                change.record_flow(flow.settle().await?);
                Ok(change.yielding(file))
            })
            .await
        };
        let attached = attaching.await;
        if attached.as_ref().ok().is_none_or(|file| file.id != id) {
            // If this fails too, the upkeep does it later.
            let _ = self.discard_upload(&id).await;
        }
        attached
    }

    async fn store_chunks(&self, id: &FileId, content: Vec<u8>) -> Result<()> {
        for (batch, bytes) in content.chunks(CHUNK * CHUNKS_PER_WRITE).enumerate() {
            let mut chores = Chores::default();
            for (at, chunk) in bytes.chunks(CHUNK).enumerate() {
                chores.add_chunk(id, batch * CHUNKS_PER_WRITE + at, chunk, clock::now());
            }
            self.store.do_chores(chores).await?;
        }
        Ok(())
    }

    async fn discard_upload(&self, id: &FileId) -> Result<()> {
        let mut chores = Chores::default();
        chores.discard_upload(id);
        self.store.do_chores(chores).await
    }

    pub(in crate::room) async fn discard_abandoned_uploads(&self) -> Result<()> {
        for id in self.store.abandoned_uploads(clock::now().minus(LONGEST_UPLOAD)).await? {
            self.discard_upload(&id).await?;
        }
        Ok(())
    }

    /// A file is visible to whoever sees its task or topic. A worker may also read a patch whose whole id it knows,
    /// which it does when its job builds on that patch.
    pub async fn file(&self, caller: &Caller, id: &str) -> Result<File> {
        self.authorize(caller, Action::Read).await?;
        let id = FileId::prefix(id)?;
        let is_a_worker = matches!(caller.class, Class::Worker | Class::Project);
        let mut visible = Vec::new();
        for file in self.store.files_matching(&id).await? {
            let is_visible = match &file.place {
                Place::Topic(_) => true,
                Place::Task(_) if file.is_patch && is_a_worker && *file.id == *id.as_str() => true,
                Place::Task(task) => !self.store.task_records(caller, std::slice::from_ref(task), 0).await?.is_empty(),
            };
            visible.extend(is_visible.then_some(file));
        }
        let file = id.only(visible).map_err(|refusal| match refusal.code {
            Code::NotFound => error!(NotFound, "no file has that id. A task or topic lists its own in `files`."),
            _ => refusal,
        })?;
        if file.is_redacted() {
            refuse!(NotFound, "the owner has redacted that file.");
        }
        Ok(file)
    }

    /// The bytes from `offset` to the end of the chunk that holds it. Empty at the file's end.
    pub async fn read_file(&self, file: &File, offset: usize) -> Result<Vec<u8>> {
        if offset >= file.bytes {
            return Ok(Vec::new());
        }
        let chunk = self.store.chunk(&file.id, offset / CHUNK).await?.filter(|chunk| chunk.len() > offset % CHUNK);
        Ok(chunk.ok_or_else(|| error!(NotFound, "the file has just been redacted."))?.split_off(offset % CHUNK))
    }

    /// At most `length` bytes.
    pub async fn read_range(&self, file: &File, offset: usize, length: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < length && offset.saturating_add(bytes.len()) < file.bytes {
            bytes.extend(self.read_file(file, offset + bytes.len()).await?);
        }
        bytes.truncate(length);
        Ok(bytes)
    }
}
