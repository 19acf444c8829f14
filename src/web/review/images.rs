//! The images in a change.

use axum::{
    extract::{Path, Query, State},
    http::header,
    response::IntoResponse,
};

use super::{THE_START, View, patches::in_repository};
use crate::{
    domain::{
        error::{Result, error},
        jobs::changes::{Change, ObjectId},
        talk::file,
    },
    room::Changes,
    system::{git::patch::Patch, heavy},
    web::{Shared, page::Outcome, session::Visit},
};

pub fn is_image(change: &Change) -> bool {
    let extension = change.path.rsplit_once('.').unwrap_or_default().1.to_ascii_lowercase();
    match &*extension {
        "png" | "jpg" | "jpeg" | "gif" | "webp" | "avif" | "bmp" | "ico" => change.binary,
        other => other == "svg",
    }
}

async fn in_patches(visit: &Visit, changes: &Changes, blob: &str) -> Result<Option<Vec<u8>>> {
    for (_, file) in changes.patches.iter().rev() {
        let patch = visit.room.read_range(file, 0, file.bytes).await?;
        let find = || Patch::parse(&patch).ok()?.files().iter().find_map(|file| file.content(blob));
        if let Some(content) = heavy::if_long(patch.len(), find) {
            return Ok(Some(content));
        }
    }
    Ok(None)
}

pub async fn show(
    State(console): Shared,
    visit: Visit,
    Path((id, blob)): Path<(String, ObjectId)>,
    Query(view): Query<View>,
) -> Outcome {
    let changes = visit.room.changes_at(&visit.owner, &id, view.at.unwrap_or(i64::MAX)).await?;
    let mut content = None;
    // The repository may still hold what has been redacted from the room.
    if changes.missing.is_empty() {
        let read = in_repository(&console, &changes, async |repository| repository.blob(&blob, file::LARGEST).await);
        content = read.and_then(Result::ok).flatten();
    }
    if content.is_none() {
        content = in_patches(&visit, &changes, &blob).await?;
    }
    if let (None, Some(since)) = (&content, view.since.filter(|since| *since > THE_START)) {
        content = in_patches(&visit, &visit.room.changes_at(&visit.owner, &id, since).await?, &blob).await?;
    }
    let content = content.ok_or_else(|| error!(NotFound, "this image is not in the room, or not whole."))?;
    let media_type = file::binary_type(&content).filter(|kind| kind.starts_with("image/")).unwrap_or("image/svg+xml");
    // An SVG runs nothing inside an `img`, and these keep it from being opened as a page.
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_DISPOSITION, "attachment"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; sandbox"),
    ];
    Ok((headers, content).into_response())
}
