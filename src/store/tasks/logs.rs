//! What running jobs and checks are doing. None of it is an event.

use std::time::Duration;

use serde::Deserialize;

use crate::{
    domain::{
        error::Result,
        id::{ClaimId, FileId, TaskId},
        jobs::{
            log::{END, GAP, START},
            protocol::AppendLog,
        },
        talk::file::File,
        time::Time,
    },
    store::{Change, Chores, Db},
};

/// How long the pieces of a log outlast its end, for those who follow it.
const AFTERLIFE: Duration = Duration::from_mins(1);

#[derive(Deserialize)]
pub struct Activity {
    pub line: String,
    /// A note reaches the job's model at once.
    pub is_steerable: bool,
}

/// Part of a log, without its text.
#[derive(Deserialize)]
pub struct LogPiece {
    pub task_id: TaskId,
    pub stream: String,
    /// The piece's offset in bytes, within its stream.
    pub position: usize,
    pub writer: String,
    pub changed_at: Time,
    /// The file that it has become part of.
    pub file_id: Option<FileId>,
}

impl Db {
    pub async fn activity(&self, id: &TaskId, claim: &ClaimId) -> Result<Option<Activity>> {
        self.optional(sql!("SELECT * FROM activities WHERE task_id = $1 AND claim_id = $2", id, &**claim)).await
    }

    /// Oldest first.
    pub async fn log_pieces(&self, tasks: &[TaskId]) -> Result<Vec<LogPiece>> {
        let query = sql!("SELECT task_id, stream, position, writer, changed_at, file_id FROM log_pieces");
        self.all(query.then(sql!("WHERE task_id IN")).then_list(tasks).then(sql!("ORDER BY stream, position"))).await
    }

    /// The texts of the last pieces of logs that have not ended, newest first.
    pub async fn latest_log_texts(&self, tasks: &[TaskId], count: usize) -> Result<Vec<String>> {
        let query = sql!("SELECT content FROM log_pieces WHERE file_id IS NULL AND task_id IN").then_list(tasks);
        self.all(query.then(sql!("ORDER BY changed_at DESC, position DESC LIMIT $1", count))).await
    }

    /// Reads a piece's text, or returns `None` if the piece has just been dropped.
    pub async fn log_text(&self, piece: &LogPiece) -> Result<Option<String>> {
        let query = "SELECT content FROM log_pieces WHERE task_id = $1 AND stream = $2 AND position = $3";
        self.optional(sql!(query, &piece.task_id, &piece.stream, piece.position)).await
    }
}

impl Chores {
    /// Adds a piece, and drops the middle of a log that has grown too long.
    pub fn append_log(&mut self, piece: &AppendLog, writer: &str, now: Time) {
        let AppendLog { task_id, stream, position, text, .. } = piece;
        self.0.push(sql!(
            "INSERT INTO log_pieces (task_id, stream, position, writer, changed_at, content)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
            task_id,
            stream,
            *position,
            writer,
            now,
            text
        ));
        let middle = "task_id = $1 AND stream = $2 AND position >= $3 AND position <
            (SELECT MAX(position) FROM log_pieces WHERE task_id = $1 AND stream = $2 AND position <= $4)";
        let end = position.saturating_add(text.len()).saturating_sub(END);
        // The first piece of the middle stays, to mark the gap.
        let first = "(SELECT MIN(position) FROM log_pieces WHERE task_id = $1 AND stream = $2 AND position >= $3)";
        let marking = format!("UPDATE log_pieces SET content = $5 WHERE {middle} AND position = {first}");
        self.0.push(sql!(marking, task_id, stream, START, end, GAP));
        self.0.push(sql!(
            format!("DELETE FROM log_pieces WHERE {middle} AND position > {first}"),
            task_id,
            stream,
            START,
            end
        ));
    }

    pub fn set_activity(&mut self, id: &TaskId, claim: &ClaimId, activity: &Activity) {
        self.0.push(sql!(
            "INSERT INTO activities (task_id, claim_id, line, is_steerable) VALUES ($1, $2, $3, $4)
             ON CONFLICT (task_id) DO UPDATE SET claim_id = $2, line = $3, is_steerable = $4",
            id,
            &**claim,
            &activity.line,
            activity.is_steerable
        ));
    }
}

impl Change {
    /// Attaches the file that was made of its writer's pieces.
    pub fn file_log(&mut self, file: &File) {
        let statements = vec![
            sql!(
                "DELETE FROM log_pieces WHERE file_id IS NOT NULL AND changed_at < $1",
                file.created_at.minus(AFTERLIFE)
            ),
            sql!(
                "UPDATE log_pieces SET file_id = $1, changed_at = $2 WHERE task_id = $3 AND writer = $4 AND file_id IS NULL",
                &file.id,
                file.created_at,
                file.place.id(),
                &file.actor
            ),
        ];
        self.attach_file_with(file, statements);
    }
}
