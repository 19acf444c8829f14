//! A change as one patch, for work whose parts only git can put together.

use anyhow::Result;
use futures_util::{FutureExt, future::LocalBoxFuture};

use super::Changes;
use crate::{
    domain::{access::identity::Caller, error::Code, id::FileId, jobs::revision::Source},
    room::Room,
    system::git::{Diff, Integrator, Repository},
};

impl Changes {
    /// Whether the last of `patches`, or the lack of any, is the whole change.
    pub fn is_stored_whole(&self) -> bool {
        match self.work.own() {
            Ok(Some(own)) => !own.resolves_conflicts() && !matches!(own.source, Source::Named(_)),
            _ => self.work.revisions.is_empty(),
        }
    }

    pub fn is_same_work_as(&self, other: &Self) -> bool {
        self.work.own == other.work.own && self.work.tips == other.work.tips
    }
}

impl Room {
    /// Reads a stored patch, or returns `None` if it has been redacted.
    pub fn read_patch<'a>(&'a self, caller: &'a Caller, id: FileId) -> LocalBoxFuture<'a, Result<Option<Vec<u8>>>> {
        let reading = async move {
            match self.file(caller, &id).await {
                Ok(file) => Ok(Some(self.read_range(&file, 0, file.bytes).await?)),
                Err(gone) if gone.code == Code::NotFound => Ok(None),
                Err(cause) => Err(cause.into()),
            }
        };
        reading.boxed_local()
    }

    /// Returns the patch that the work would make on its branch now, or did make as it landed. The inner error lists
    /// conflicts.
    pub async fn merged_patch(
        &self,
        caller: &Caller,
        Changes { task, work, .. }: &Changes,
        repository: &Repository,
    ) -> Result<Result<Vec<u8>, String>> {
        let scratch = tempfile::tempdir()?;
        let repository = repository.quarantined_in(scratch.path())?;
        let read_patch = |id| self.read_patch(caller, id);
        let mut integrator = Integrator::new(&repository, work, &read_patch).await?;
        let directory = self.directory().await?;
        let project = task.project.as_deref().and_then(|name| directory.project(name));
        // A landing may move the branch at any moment, and before the room hears of it. So one tip is read and searched.
        let tip = repository.starting_point(project).await?;
        let landing = match task.landed() {
            Some(landed) => Some(landed.commit),
            None => repository.landing_of(&task.id, &tip, work).await?,
        };
        let before_landing = match landing {
            Some(commit) => repository.find_commit(&format!("{commit}^")).await?,
            None => None,
        };
        let (inputs, onto) = match before_landing {
            Some(onto) => (integrator.integrate(&onto, &work.tips).await?, onto),
            None => (integrator.unlanded_onto(&tip).await?, tip),
        };
        let merge = integrator.with_own(&onto, inputs).await?;
        if !merge.conflicts.is_empty() {
            return Ok(Err(merge.list_conflicts()));
        }
        Ok(Ok(Diff::between(&repository, &onto, &merge.commit).await?.patch().await?))
    }
}
