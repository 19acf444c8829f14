//! The logs of runs and checks: taking them as they grow, filing them at their end, and reading them.

use std::collections::HashSet;

use serde::Serialize;

use crate::{
    domain::{
        access::{
            identity::{Caller, ROOM},
            policy::Action,
        },
        error::{Result, refuse},
        id::{FileId, TaskId},
        jobs::{
            log::{self, Capped},
            protocol::AppendLog,
        },
        projects,
        record::redaction::Redaction,
        talk::file::File,
        tasks::Status,
        text::{self, Screen},
        time::Time,
    },
    room::{Room, talk::files::StoredLog},
    store::{Activity, Change, Chores, Db, LogPiece, Tx},
    system::{decode, heavy},
};

/// A piece has at most this many bytes, since a worker caps what it has gathered as a whole log is capped.
const LONGEST_PIECE: usize = 2 * (log::START + log::END);

/// Part of a log, or all of it.
#[derive(Serialize)]
pub struct Passage {
    pub task_id: TaskId,
    /// The worker that ran the job or the check.
    pub writer: String,
    /// It opens a log.
    pub is_start: bool,
    pub created_at: Time,
    pub text: String,
}

/// How far a reader has come.
#[derive(Default)]
pub struct LogCursor {
    files: HashSet<FileId>,
    pieces: HashSet<(String, usize)>,
}

fn key_of(piece: &LogPiece) -> (String, usize) {
    (piece.stream.clone(), piece.position)
}

/// A job that was under way at the redaction may go on printing what was redacted.
pub(super) async fn is_redacted(db: &Db, id: &TaskId) -> Result<bool> {
    let records = db.task_records(&Caller::owner(), std::slice::from_ref(id), text::TITLE).await?;
    Ok(records.iter().any(|record| record.instructions == text::REDACTED))
}

/// Attaches a log that was gathered before this write, and so perhaps before a redaction.
pub(super) async fn file_log(tx: &Tx, change: &mut Change, file: &File, task: &TaskId) -> Result<()> {
    change.file_log(file);
    if is_redacted(tx, task).await? {
        let redaction = Redaction::File(file.id.clone());
        change.redact(tx, redaction.draft(ROOM, tx.now), &redaction);
    }
    Ok(())
}

impl Room {
    pub async fn append_log(&self, caller: &Caller, mut piece: AppendLog) -> Result<()> {
        self.authorize(caller, Action::AppendLog).await?;
        if piece.text.len() > LONGEST_PIECE || piece.stream.len() > text::TITLE {
            refuse!(TooLarge, "a piece of a log holds at most {LONGEST_PIECE} bytes.");
        }
        let directory = self.store.directory();
        piece.text = heavy::if_long(piece.text.len(), || Screen(&directory).mask(&piece.text));
        let line = text::preview(&text::one_line(&Screen(&directory).mask(&piece.activity)), text::TITLE);
        let id = TaskId::prefix(&piece.task_id)?;
        self.write(caller, Action::AppendLog, move |tx, caller| async move {
            let task = tx.task(&Caller::owner(), &id).await?;
            let is_checker = task.project.as_deref().is_some_and(|name| projects::worker_name(name) == caller.name);
            if !is_checker && !task.holders.contains_key(&caller.name) {
                refuse!(Forbidden, "only a worker that has held a task, or that checks it, writes its log.");
            }
            let mut chores = Chores::default();
            if is_redacted(&tx, &task.id).await? {
                return Ok(chores.yielding(()));
            }
            if !piece.text.is_empty() {
                chores.append_log(&AppendLog { task_id: task.id.clone(), ..piece }, &caller.name, tx.now);
            }
            if let (Status::Claimed, Some(claim)) = (task.status, &task.claim_id)
                && task.holder() == Some(&caller.name)
            {
                chores.set_activity(&task.id, claim, &Activity { line, is_steerable: piece.is_steerable });
            }
            Ok(chores.yielding(()))
        })
        .await
    }

    /// Stores what this worker has logged for the task as one file, if that is anything.
    pub(super) async fn gather_log(&self, task: &TaskId, writer: &Caller) -> Result<Option<StoredLog>> {
        let mut whole = Capped::default();
        for piece in self.store.log_pieces(std::slice::from_ref(task)).await? {
            if piece.writer == writer.name && piece.file_id.is_none() {
                whole.push(&self.store.log_text(&piece).await?.unwrap_or_default());
            }
        }
        match whole.text() {
            nothing if nothing.is_empty() => Ok(None),
            text => self.store_log(text).await.map(Some),
        }
    }

    /// The last lines that the task's running job, check or review has printed.
    pub async fn live_log(&self, caller: &Caller, id: &TaskId, lines: usize) -> Result<String> {
        self.authorize(caller, Action::Administer).await?;
        let mut ids = vec![id.clone()];
        ids.extend(self.store.reviews_of(&ids).await?.into_iter().map(|review| review.id));
        let text: String = self.store.latest_log_texts(&ids, lines).await?.into_iter().rev().collect();
        Ok(log::tail(&text, lines))
    }

    /// What is new in the logs of a task, of its steps, and of their reviews and checks. Oldest first.
    pub async fn read_logs(&self, caller: &Caller, id: &str, cursor: &mut LogCursor) -> Result<Vec<Passage>> {
        self.authorize(caller, Action::Administer).await?;
        let task = self.store.task(caller, &TaskId::prefix(id)?).await?;
        let mut ids = [vec![task.id], task.steps].concat();
        ids.extend(self.store.reviews_of(&ids).await?.into_iter().map(|review| review.id));
        // The files come first, so a log that ends in between is known by its pieces.
        let files = self.store.files_of_runs(&ids).await?;
        let pieces = self.store.log_pieces(&ids).await?;
        let was_read = |piece: &&LogPiece| cursor.pieces.contains(&key_of(piece));
        cursor
            .files
            .extend(pieces.iter().filter(was_read).filter_map(|piece| piece.file_id.clone()).collect::<Vec<_>>());

        let mut passages = Vec::new();
        for file in files.into_iter().filter(|file| [log::OF_A_RUN, log::OF_A_CHECK].contains(&&*file.name)) {
            if cursor.files.insert(file.id.clone()) {
                cursor.pieces.extend(pieces.iter().filter(|it| it.file_id.as_ref() == Some(&file.id)).map(key_of));
                passages.push(Passage {
                    task_id: file.place.id().to_owned().into(),
                    text: decode::lossy(&self.read_range(&file, 0, file.bytes).await?).into(),
                    writer: file.actor,
                    is_start: true,
                    created_at: file.created_at,
                });
            }
        }
        for piece in pieces {
            if cursor.pieces.insert(key_of(&piece))
                && let Some(text) = self.store.log_text(&piece).await?
            {
                cursor.files.extend(piece.file_id);
                let LogPiece { task_id, writer, position, changed_at, .. } = piece;
                passages.push(Passage { task_id, writer, is_start: position == 0, created_at: changed_at, text });
            }
        }
        Ok(passages)
    }
}
