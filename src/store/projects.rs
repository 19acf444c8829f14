//! Projects. Each is read from its last event, whose details are its notes.

use crate::{
    domain::{error::Result, projects::Project, record::event::Draft},
    store::{Change, Db},
};

impl Db {
    pub async fn projects(&self) -> Result<Vec<Project>> {
        let query = "SELECT e.facts, CASE WHEN e.salt IS NOT NULL THEN e.details END
                     FROM projects p JOIN events e ON e.seq = p.seq ORDER BY p.name";
        let rows: Vec<(Project, Option<String>)> = self.all(sql!(query)).await?;
        Ok(rows.into_iter().map(|(project, notes)| Project { notes, ..project }).collect())
    }

    /// Whether a project has ever had this name.
    pub async fn has_logged_project(&self, name: &str) -> Result<bool> {
        let query = sql!("SELECT seq FROM events WHERE kind = 'project' AND subject = $1 LIMIT 1", name);
        Ok(self.optional::<i64>(query).await?.is_some())
    }
}

impl Change {
    pub fn save_project(&mut self, draft: Draft, project: &Project) {
        let upsert = "INSERT INTO projects (name, seq) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET seq = $2";
        let statement = sql!(upsert, &project.name, self.next_seq());
        let facts = Project { notes: None, ..project.clone() };
        self.record(draft.facts(&facts).details(project.notes.clone()), &[], [statement]);
    }

    pub fn remove_project(&mut self, draft: Draft, name: &str) {
        self.record(draft, &[], [sql!("DELETE FROM projects WHERE name = $1", name)]);
    }
}
