//! Files, and their bytes in chunks.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::topics::id_range;
use crate::{
    domain::{
        error::{Result, error},
        id::{FileId, IdPrefix, TaskId},
        record::event::Event,
        talk::file::{File, Place},
        time::Time,
    },
    store::{Change, Chores, Db, engine::sql::Sql},
};

/// Part of the stored format: the bytes in each chunk but the last.
pub const CHUNK: usize = 192 << 10;

impl Db {
    async fn files_where(&self, selection: Sql) -> Result<Vec<File>> {
        let query = sql!("SELECT e.* FROM files f JOIN events e ON e.seq = f.seq WHERE").then(selection);
        Ok(self.all::<Event>(query).await?.iter().filter_map(File::of).collect())
    }

    /// Finds the files whose id starts with this prefix, whoever may see them.
    pub async fn files_matching(&self, id: &IdPrefix<FileId>) -> Result<Vec<File>> {
        self.files_where(id_range("f.id", id).then(sql!("LIMIT 5"))).await
    }

    /// Oldest first.
    pub async fn attachments(&self, place: &str) -> Result<Vec<File>> {
        self.files_where(sql!("f.place = $1 AND f.is_patch = 0 ORDER BY f.seq", place)).await
    }

    pub async fn patches(&self, task: &str) -> Result<Vec<File>> {
        self.files_where(sql!("f.place = $1 AND f.is_patch = 1 ORDER BY f.seq", task)).await
    }

    /// The patches and logs of these tasks, oldest first.
    pub async fn files_of_runs(&self, tasks: &[TaskId]) -> Result<Vec<File>> {
        self.files_where(sql!("f.is_patch = 1 AND f.place IN").then_list(tasks).then(sql!("ORDER BY f.seq"))).await
    }

    /// Reads one chunk, or returns `None` past the file's end.
    pub async fn chunk(&self, id: &FileId, position: usize) -> Result<Option<Vec<u8>>> {
        let query = sql!("SELECT data FROM file_chunks WHERE file_id = $1 AND position = $2", id, position);
        let decoded = self.optional::<String>(query).await?.map(|data| BASE64_STANDARD.decode(data)).transpose();
        decoded.map_err(|_| error!(Internal, "the file {id} is damaged. Run `agent-bridge audit verify`."))
    }

    /// The uploads that began before `moment` and never got their event.
    pub async fn abandoned_uploads(&self, moment: Time) -> Result<Vec<FileId>> {
        self.all(sql!(
            "SELECT file_id FROM file_chunks WHERE position = 0 AND file_id NOT IN (SELECT id FROM files)
             AND created_at < $1",
            moment
        ))
        .await
    }
}

impl Chores {
    pub fn add_chunk(&mut self, id: &FileId, position: usize, bytes: &[u8], now: Time) {
        self.0.push(sql!(
            "INSERT INTO file_chunks (file_id, position, created_at, data) VALUES ($1, $2, $3, $4)",
            id,
            position,
            now,
            BASE64_STANDARD.encode(bytes)
        ));
    }

    pub fn discard_upload(&mut self, id: &FileId) {
        self.0.push(sql!(
            "DELETE FROM file_chunks WHERE file_id = $1 AND NOT EXISTS (SELECT 1 FROM files WHERE id = $1)",
            id
        ));
    }
}

impl Change {
    /// Attaches a file whose chunks have been written.
    pub fn attach_file(&mut self, file: &File) {
        self.attach_file_with(file, Vec::new());
    }

    pub(in crate::store) fn attach_file_with(&mut self, file: &File, mut statements: Vec<Sql>) {
        statements.push(sql!(
            "INSERT INTO files (id, seq, place, is_patch) VALUES ($1, $2, $3, $4)",
            &file.id,
            self.next_seq(),
            file.place.id(),
            file.is_patch
        ));
        if let Place::Topic(topic) = &file.place {
            statements.push(sql!("UPDATE topics SET file_count = file_count + 1 WHERE id = $1", topic));
        }
        self.record(file.draft(), &[], statements);
    }
}
